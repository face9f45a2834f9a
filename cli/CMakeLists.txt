find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  openblas libarchive zlib jansson inih libxxhash)

file(GLOB parts CONFIGURE_DEPENDS */*.c)
add_library(econtrol_command STATIC ${parts})
target_include_directories(econtrol_command PUBLIC .)
target_link_libraries(econtrol_command PUBLIC econtrol_static PkgConfig::cli_libraries csv)

add_executable(econtrol main.c)
target_link_libraries(econtrol econtrol_command)
target_link_libraries(econtrol_command PUBLIC ${CMAKE_DL_LIBS})

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_library(econtrol-mpi MODULE transport/mpi/link.c)
  target_include_directories(econtrol-mpi PRIVATE . ../include)
  target_link_libraries(econtrol-mpi PRIVATE MPI::MPI_C)
  set_target_properties(econtrol PROPERTIES BUILD_RPATH $ORIGIN)
  # Unlike a RUNPATH, this also holds when a sanitizer makes the call to dlopen.
  target_link_options(econtrol PRIVATE LINKER:--disable-new-dtags)
endif()
