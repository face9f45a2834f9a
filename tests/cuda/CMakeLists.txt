# The same tests run on a GPU, and on the CPU with the kernels' own source over an emulator.
function(add_gpu_tests prefix library)
  foreach(name same_bytes promises)
    add_executable(${prefix}_${name} test_${name}.c checks.c twins.c)
    target_include_directories(${prefix}_${name} PRIVATE ../../src)
    target_link_libraries(${prefix}_${name} test_samples ${library} ${ARGN})
  endforeach()
  target_link_options(${prefix}_promises PRIVATE
    -Wl,--wrap=cudaStreamSynchronize,--wrap=cudaMalloc,--wrap=cudaMallocHost)
endfunction()

if(TARGET econtrol_cuda)
  add_gpu_tests(gpu econtrol_static CUDA::cudart_static)
endif()

if(ECTL_EMULATOR)
  enable_language(CXX)
  find_library(boost_context boost_context REQUIRED)
  file(GLOB kernels CONFIGURE_DEPENDS ../../src/cuda/*.cu)
  set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
  add_library(econtrol_emulated STATIC ${kernels} emulator/runtime.cpp emulator/threads.cpp
    $<TARGET_OBJECTS:econtrol_objects>)
  target_include_directories(econtrol_emulated PUBLIC emulator ../../include PRIVATE ../../src)
  target_link_libraries(econtrol_emulated PUBLIC Threads::Threads m ${boost_context})
  set_target_properties(econtrol_emulated PROPERTIES CXX_STANDARD 23)
  # A GPU faults on a misaligned access, and so must this.
  target_compile_options(econtrol_emulated PRIVATE -O2 -fsanitize=alignment,bounds
    -fsanitize-undefined-trap-on-error -Wno-unknown-pragmas -Wno-missing-field-initializers
    -Wno-unused-function)
  add_gpu_tests(emulated econtrol_emulated)
  foreach(share 0 1)
    add_test(NAME emulated_same_bytes_${share} COMMAND emulated_same_bytes -s ${share} -n 2)
  endforeach()
  add_test(NAME emulated_promises COMMAND emulated_promises)
endif()
