find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(_core MODULE ${sources})
target_compile_definitions(_core PRIVATE Py_LIMITED_API=0x030b0000)
target_link_libraries(_core PRIVATE econtrol_static Python::Module)
set_target_properties(_core PROPERTIES PREFIX "" SUFFIX .abi3.so C_VISIBILITY_PRESET hidden)
install(TARGETS _core LIBRARY DESTINATION econtrol)
