# The providers' suites. Those with device kernels also run the files of this folder, which they share.
function(add_provider_test provider)
  add_layer_test(providers/${provider} ${ARGN})
  # A wait where there should be none is for ever.
  set_tests_properties(${provider} PROPERTIES TIMEOUT 900)
  if(NOT provider STREQUAL "openvino")
    file(GLOB shared CONFIGURE_DEPENDS providers/*_test.cpp)
    target_sources(${provider}_test PRIVATE ${shared})
    target_include_directories(${provider}_test PRIVATE providers/${provider})
  endif()
endfunction()

foreach(provider opencl openvino)
  if(provider IN_LIST stock_providers)
    find_package(OpenCL REQUIRED)
    add_provider_test(${provider} OpenCL::OpenCL)
  endif()
endforeach()
if(opencl IN_LIST stock_providers)
  add_test(NAME opencl_small_groups COMMAND opencl_test)
  set_tests_properties(opencl_small_groups PROPERTIES TIMEOUT 900 ENVIRONMENT POCL_MAX_WORK_GROUP_SIZE=32)
  # PoCL then allocates at most 256 MB at once.
  add_test(NAME opencl_small_memory COMMAND opencl_test --no-skip --test-case=*allocation*)
  set_tests_properties(opencl_small_memory PROPERTIES ENVIRONMENT POCL_MEMORY_LIMIT=1)
endif()

# CUDAToolkit_ROOT may also be the folder nvidia/cu13 of NVIDIA's packages from PyPI.
set(hints $ENV{CUDAToolkit_ROOT} /usr/local/cuda)
find_path(TENON_CUDA_INCLUDE_DIR cuda.h HINTS ${hints} PATH_SUFFIXES include)
find_file(TENON_NVRTC libnvrtc.so.13 HINTS ${hints} PATH_SUFFIXES lib lib64)
if(cuda IN_LIST stock_providers AND TENON_CUDA_INCLUDE_DIR AND TENON_NVRTC)
  add_subdirectory(../cuda_driver cuda_driver)
  # It is linked by flags, which add no search path. So outside CTest it meets the real driver.
  add_provider_test(cuda -L$<TARGET_FILE_DIR:test_libcuda> -lcuda ${CMAKE_DL_LIBS})
  add_dependencies(cuda_test test_libcuda test_libnvrtc)
  target_include_directories(cuda_test SYSTEM PRIVATE ${TENON_CUDA_INCLUDE_DIR})
  set_tests_properties(cuda PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:test_libcuda>)
elseif(cuda IN_LIST stock_providers)
  message(STATUS "tenon: no tests of the CUDA provider, since they need cuda.h and NVRTC 13")
endif()
