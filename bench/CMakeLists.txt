# The benchmarks' streaming passes. The first is the one that `econtrol bench` uses.
add_library(stream MODULE ../cli/base/vectors.c rounds.c transfer.c)
target_include_directories(stream PRIVATE ../cli)
target_link_libraries(stream PRIVATE econtrol_shared)
