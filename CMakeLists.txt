cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_BUILD_ONNX "Build the ONNX loader, which needs protobuf" ON)
option(TENON_BUILD_CLI "Build the tenon program" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_EXAMPLES "Build the examples" OFF)
option(TENON_BUILD_TESTS "Build the tests" OFF)
option(TENON_BUILD_BENCH "Build the benchmarks" OFF)
option(TENON_WERROR "Turn warnings on, as errors, in tenon's own targets" OFF)
set(TENON_ISAS "" CACHE STRING
    "Instruction sets to compile, from sse2, avx2, avx512, neon, portable; empty is all the target's")

if(PROJECT_IS_TOP_LEVEL)
  include(tools/cmake/Development.cmake)
endif()

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(xsimd REQUIRED GLOBAL)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

add_library(tenon_headers INTERFACE)
add_library(tenon::headers ALIAS tenon_headers)
target_include_directories(tenon_headers INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
target_compile_features(tenon_headers INTERFACE cxx_std_20)
target_link_libraries(tenon_headers INTERFACE Boost::headers Eigen3::Eigen Threads::Threads)
# Debian's xsimd target links an xtl library that does not exist, so only its headers are taken.
target_include_directories(tenon_headers SYSTEM INTERFACE
  $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)

include(tools/cmake/OperatorList.cmake)
include(tools/cmake/Routines.cmake)
include(tools/cmake/AddEngine.cmake)

_tenon_write_all_operators(${PROJECT_BINARY_DIR}/include/tenon/ops/all.hpp)
tenon_add_engine(tenon_stock HEADER tenon/stock.hpp CLASS tenon::Stock OPS ALL)
add_library(tenon::stock ALIAS tenon_stock)

if(TENON_BUILD_ONNX)
  include(tools/cmake/Onnx.cmake)
endif()
if(TENON_BUILD_CLI)
  add_subdirectory(tools/cli)
endif()
if(TENON_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TENON_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
