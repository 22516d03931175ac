cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A C++20 kernel framework and ONNX inference engine")

option(TENON_BUILD_ONNX "Define the ONNX loader, which needs protobuf" ON)
option(TENON_BUILD_CLI "Define the tenon program" ON)
option(TENON_BUILD_EXAMPLES "Build the examples" OFF)
option(TENON_BUILD_TESTS "Build the tests" OFF)
option(TENON_BUILD_FUZZERS "Build the fuzzers, which need Clang" OFF)
option(TENON_BUILD_BENCH "Build the benchmarks" OFF)
option(TENON_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(TENON_WERROR "Turn warnings on, as errors, in tenon's own targets" OFF)
set(TENON_ISAS "" CACHE STRING
    "Instruction sets to compile, from sse2, avx2, avx512, neon, portable; empty is all the target's")
set(TENON_PROVIDERS cpu CACHE STRING
    "Providers of the stock engine, from cpu, opencl, openvino; after a name, ? is if it can be built")
set(TENON_MAX_RANK "" CACHE STRING "The most dimensions of a tensor, from 12 to 32; empty is 12")

# Inside another project, a part whose dependencies are missing is just left out.
set(need QUIET)
set(missing STATUS)
if(PROJECT_IS_TOP_LEVEL)
  include(tools/cmake/Development.cmake)
  set(need REQUIRED)
  set(missing FATAL_ERROR)
endif()

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(xsimd REQUIRED GLOBAL)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

add_library(tenon_headers INTERFACE)
add_library(tenon::headers ALIAS tenon_headers)
target_include_directories(tenon_headers INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/include>")
target_compile_features(tenon_headers INTERFACE cxx_std_20)
target_link_libraries(tenon_headers INTERFACE Boost::headers Eigen3::Eigen Threads::Threads)
if(TENON_MAX_RANK)
  target_compile_definitions(tenon_headers INTERFACE TENON_MAX_RANK=${TENON_MAX_RANK})
endif()
# Debian's xsimd target links an xtl library that does not exist, so only its headers are taken.
target_include_directories(tenon_headers SYSTEM INTERFACE
  $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(tenon_headers PROPERTIES SYSTEM ON)
endif()

include(tools/cmake/Functions.cmake)
_tenon_read_operator_list(${PROJECT_SOURCE_DIR}/include/tenon/ops/operators.txt)
_tenon_write_all_operators(${PROJECT_BINARY_DIR}/include/tenon/ops/all.hpp)

# Sessions and graphs hold no vector code, so one library serves every engine.
_tenon_add_library(tenon_runtime)
add_library(tenon::runtime ALIAS tenon_runtime)
target_link_libraries(tenon_runtime PUBLIC tenon::headers)
target_compile_definitions(tenon_runtime PRIVATE TENON_LINKED_ISAS=0)
_tenon_add_unit(tenon_runtime ${PROJECT_BINARY_DIR}/generated/graph/graph_builder.cpp
  "#include <tenon/graph/graph_builder.ipp>\n")
# These all run the passes, which are then compiled once.
_tenon_include_lines(includes
  tenon/runtime/session.ipp tenon/runtime/provider.ipp tenon/runtime/device_program.ipp)
_tenon_add_unit(tenon_runtime ${PROJECT_BINARY_DIR}/generated/runtime/session.cpp "${includes}")

if(TENON_BUILD_ONNX)
  _tenon_find_protobuf(${need})
  # conda-forge has the file only in its Python package.
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib/python3*/site-packages OUTPUT_VARIABLE packages)
  file(GLOB packages ${packages})
  find_file(TENON_ONNX_PROTO onnx/onnx.proto HINTS ${packages})
  if(TARGET tenon::protobuf AND TARGET protobuf::protoc AND TENON_ONNX_PROTO)
    include(tools/cmake/Onnx.cmake)
  else()
    message(${missing} "tenon: no tenon::onnx, since protobuf, protoc or onnx/onnx.proto is missing")
  endif()
endif()

_tenon_choose_isas(stock_isas stock_mask)
set_property(GLOBAL PROPERTY TENON_STOCK_ISAS ${stock_isas})
_tenon_choose_providers(stock_providers TENON_PROVIDERS ${TENON_PROVIDERS})
tenon_add_engine(tenon_stock HEADER tenon/stock.hpp CLASS tenon::Stock OPS ALL
                 PROVIDERS ${stock_providers})
add_library(tenon::stock ALIAS tenon_stock)

if(TENON_BUILD_CLI AND TARGET tenon::onnx)
  find_package(CLI11 ${need})
  find_package(fmt ${need})
  find_package(nlohmann_json ${need})
  _tenon_find_zlib(${need})
  if(CLI11_FOUND AND fmt_FOUND AND nlohmann_json_FOUND AND TARGET tenon::zlib)
    add_subdirectory(tools/cli)
  else()
    message(STATUS "tenon: no tenon::cli, since CLI11, fmt, nlohmann_json or zlib is missing")
  endif()
endif()
if(TENON_INSTALL)
  include(tools/cmake/Install.cmake)
endif()
if(TENON_BUILD_TESTS)
  enable_testing()
endif()
if(TENON_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TENON_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(TENON_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(TENON_BUILD_FUZZERS)
  _tenon_find_zlib(REQUIRED)
  add_subdirectory(tests/fuzz)
endif()
