# A stand-in for NVIDIA's driver, which runs the CUDA provider's kernels on the CPU. It is built against
# NVIDIA's own headers, so it also checks tenon's declarations. To use it, put bin/cuda_driver on
# LD_LIBRARY_PATH. It shows nothing about a GPU's speed, its concurrency or its real tensor cores.
find_package(Boost REQUIRED CONFIG COMPONENTS context)
set(folder ${PROJECT_BINARY_DIR}/bin/cuda_driver)

add_library(test_libcuda SHARED api.cpp kernels.cpp memory.cpp)
set_target_properties(test_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_compile_definitions(test_libcuda PRIVATE COMPILER="${CMAKE_CXX_COMPILER}"
  HOST_CUDA="${CMAKE_CURRENT_SOURCE_DIR}/host_cuda.inc")
target_link_libraries(test_libcuda PRIVATE Boost::context)

add_library(test_libnvrtc SHARED nvrtc.cpp)
set_target_properties(test_libnvrtc PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
target_compile_definitions(test_libnvrtc PRIVATE REAL_NVRTC="${TENON_NVRTC}")

foreach(library test_libcuda test_libnvrtc)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD ON)
  target_compile_definitions(${library} PRIVATE KEPT_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/kept")
  target_include_directories(${library} SYSTEM PUBLIC ${TENON_CUDA_INCLUDE_DIR})
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
  # The sanitizers lose track of fibres.
  target_compile_options(${library} PRIVATE -fno-sanitize=all)
endforeach()
