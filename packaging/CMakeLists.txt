# What `cmake --install` and `cpack` give. The Python package has its own rules.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/econtrol)
set_target_properties(econtrol_static PROPERTIES EXPORT_NAME static)
set_target_properties(econtrol_shared PROPERTIES EXPORT_NAME econtrol
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# With CUDA, an archive would need the toolkit and a second archive to link.
set(libraries econtrol_shared)
if(NOT ECTL_CUDA)
  list(APPEND libraries econtrol_static)
endif()
install(TARGETS ${libraries} EXPORT econtrol INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../include/econtrol.h TYPE INCLUDE)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

install(EXPORT econtrol NAMESPACE econtrol:: FILE econtrol-targets.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(econtrol-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES econtrol-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/econtrol-config-version.cmake
  DESTINATION ${package_folder})

# Paths are relative, so that the prefix can be chosen when installing.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(econtrol.pc.in econtrol.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/econtrol.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(ECTL_COMMAND)
  install(TARGETS econtrol)
  if(TARGET econtrol-mpi)
    file(RELATIVE_PATH libraries_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(econtrol PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_bin}/econtrol)
    install(TARGETS econtrol-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/econtrol)
  endif()
  set(page ${CMAKE_CURRENT_BINARY_DIR}/econtrol.1)
  add_custom_command(OUTPUT ${page} DEPENDS econtrol man-page VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-page $<TARGET_FILE:econtrol> > ${page})
  add_custom_target(man_page ALL DEPENDS ${page})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The econtrol project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "The econtrol command, and libecontrol with its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gnuplot-nox, openmpi-bin, dataset-fashion-mnist")
include(CPack)
