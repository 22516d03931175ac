find_package(benchmark REQUIRED)

add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE tenon::stock benchmark::benchmark_main)

add_executable(bench_precision precision.cpp)
target_link_libraries(bench_precision PRIVATE tenon::stock)

add_executable(bench_overhead overhead.cpp)
target_link_libraries(bench_overhead PRIVATE tenon::stock)
