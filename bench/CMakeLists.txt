# The benchmarks' loops in C.
add_library(stream MODULE rounds.c transfer.c)
target_include_directories(stream PRIVATE ../cli ../src)
target_link_libraries(stream PRIVATE econtrol_shared)

add_executable(load load.c)
target_link_libraries(load econtrol_command)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(allreduce allreduce.c)
  target_link_libraries(allreduce econtrol_command MPI::MPI_C)
  set_target_properties(allreduce PROPERTIES BUILD_RPATH $ORIGIN)
endif()
