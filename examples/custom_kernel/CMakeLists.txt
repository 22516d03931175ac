cmake_minimum_required(VERSION 3.25)
project(custom_kernel CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED)
endif()

find_package(benchmark REQUIRED)
tenon_add_engine(silu_engine CLASS SiluEngine HEADERS silu.hpp OPS example::Silu)
add_executable(silu_test test.cpp)
target_link_libraries(silu_test PRIVATE silu_engine)
add_executable(silu_bench bench.cpp)
target_link_libraries(silu_bench PRIVATE silu_engine benchmark::benchmark_main)

# For `tenon run model.onnx --plugin silu_plugin.so`.
tenon_add_plugin(silu_plugin HEADERS silu.hpp OPS example::Silu)
