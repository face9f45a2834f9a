file(GLOB sources CONFIGURE_DEPENDS *.cu)
add_library(econtrol_cuda OBJECT ${sources})
target_include_directories(econtrol_cuda PRIVATE .. ../../include)
# nvcc 13.0 knows no later standard.
set_target_properties(econtrol_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(econtrol_cuda PRIVATE --fmad=false -Xcompiler=-ffp-contract=off)
