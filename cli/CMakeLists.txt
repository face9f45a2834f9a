find_package(PkgConfig REQUIRED)
pkg_check_modules(cli_libraries REQUIRED IMPORTED_TARGET GLOBAL
                  openblas libarchive zlib jansson inih libxxhash)

file(GLOB parts CONFIGURE_DEPENDS */*.c)
add_library(econtrol_command STATIC ${parts})
target_include_directories(econtrol_command PUBLIC .)
target_link_libraries(econtrol_command PUBLIC econtrol_static PkgConfig::cli_libraries csv)

add_executable(econtrol main.c)
target_link_libraries(econtrol econtrol_command)
