# The benchmarks' streaming passes. The first is the one that `econtrol bench` uses.
add_library(stream MODULE ../cli/base/vectors.c transfer.c)
target_include_directories(stream PRIVATE ../cli)
