find_package(benchmark REQUIRED)

add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE tenon::stock benchmark::benchmark_main)

add_executable(bench_precision precision.cpp)
target_link_libraries(bench_precision PRIVATE tenon::stock)

add_executable(bench_overhead overhead.cpp)
target_link_libraries(bench_overhead PRIVATE tenon::stock)

if(TARGET tenon::onnx)
  add_executable(bench_generation generation.cpp)
  target_link_libraries(bench_generation PRIVATE tenon::stock tenon::onnx)
endif()

if(opencl IN_LIST stock_providers)
  find_package(OpenCL REQUIRED)
  find_library(TENON_CLBLAST clblast REQUIRED)
  add_executable(bench_opencl_gemm opencl_gemm.cpp)
  target_link_libraries(bench_opencl_gemm PRIVATE tenon::stock ${TENON_CLBLAST} OpenCL::OpenCL)
endif()
