find_package(doctest REQUIRED)
# For doctest's use of __COUNTER__.
add_compile_options("$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-unknown-warning-option;-Wno-c2y-extensions>")

# The tests spend their time in the libraries, so their own code is built for speed of compiling.
add_library(test_support OBJECT ../support/allocations.cpp ../support/main.cpp ../support/support.cpp)
target_include_directories(test_support PUBLIC . ../support)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(test_support PUBLIC -Og)
target_link_libraries(test_support PUBLIC tenon::stock doctest::doctest)
if(EMSCRIPTEN)
  # For std::jthread.
  target_compile_options(test_support PUBLIC -fexperimental-library)
  add_link_options(--pre-js=${PROJECT_SOURCE_DIR}/tests/support/without_wait_async.js)
endif()

# One program per folder: <layer>_test.
function(add_layer_test folder)
  cmake_path(GET folder FILENAME layer)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE test_support ${ARGN})
  # The files of a folder share their heavy headers.
  set_target_properties(${layer}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
  add_test(NAME ${layer} COMMAND ${layer}_test)
endfunction()

add_library(headers_only STATIC ../support/headers_only.cpp)
target_compile_options(headers_only PRIVATE -Og)
target_link_libraries(headers_only PRIVATE tenon::headers)

tenon_add_engine(blend_engine CLASS BlendEngine HEADERS kernel/blend.hpp OPS user::Blend)

add_layer_test(core)
add_layer_test(compute)
add_layer_test(kernel blend_engine headers_only)
add_layer_test(ops)
add_layer_test(graph)
add_layer_test(runtime)
target_compile_definitions(runtime_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/../fixtures")
add_layer_test(testing)
if(CMAKE_CROSSCOMPILING_EMULATOR OR NOT CMAKE_CROSSCOMPILING)
  add_layer_test(codegen)
  include(codegen/Models.cmake)
endif()
if(TENON_BUILD_ONNX)
  add_layer_test(io tenon::onnx)
endif()
include(providers/Providers.cmake)

if(NOT EMSCRIPTEN)
  tenon_add_plugin(sample_plugin HEADERS plugins/sample.hpp OPS sample::Report sample::Hog
    PASSES "sample::floors_to_ceilings()" PROVIDERS "sample::Witness::kind()")
  tenon_add_plugin(faulty_plugin HEADERS plugins/faulty.hpp OPS faulty::AddRelu)
  add_layer_test(plugins tenon::plugins)
  add_dependencies(plugins_test sample_plugin)
  target_compile_definitions(plugins_test PRIVATE SAMPLE_PLUGIN="$<TARGET_FILE:sample_plugin>")
endif()
if(TARGET tenon_xnnpack)
  add_dependencies(plugins_test tenon_xnnpack)
  target_compile_definitions(plugins_test PRIVATE XNNPACK_PLUGIN="$<TARGET_FILE:tenon_xnnpack>")
endif()

# The thread pool's tests need no engine, so CI has the time to build them for ThreadSanitizer.
add_executable(threads_test EXCLUDE_FROM_ALL ../support/main.cpp core/threads_test.cpp)
target_link_libraries(threads_test PRIVATE tenon::headers doctest::doctest)
set_target_properties(threads_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(threads_test PRIVATE ../support)

if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # The routines' tests on a few operators, which CI has the time to build.
  tenon_add_engine(small_stock HEADER tenon/stock.hpp CLASS tenon::Stock
    OPS Div Erf Exp Gelu GroupedAttention MatMulInteger Sigmoid Softplus Sqrt Tanh)
  file(GLOB sources CONFIGURE_DEPENDS compute/*_test.cpp)
  add_executable(routines_test ${sources} ../support/main.cpp ../support/support.cpp)
  set_source_files_properties(../support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(routines_test PROPERTIES UNITY_BUILD ON)
  target_include_directories(routines_test PRIVATE ../support)
  target_compile_options(routines_test PRIVATE -Og)
  target_link_libraries(routines_test PRIVATE small_stock doctest::doctest)
  add_test(NAME routines COMMAND routines_test)
elseif(NOT CMAKE_CROSSCOMPILING)
  # Sigmoid and MatMul, from a stored list of format version 1.
  tenon_add_engine(pinned_engine CLASS FixedEngine OPS_FILE ../fixtures/operators_v1.txt
    PINS options::activations=Activations::exact options::gemm_precision=Precision::fp32)
  add_executable(pinned ../support/pinned_main.cpp)
  target_link_libraries(pinned PRIVATE pinned_engine)
  if(TARGET tenon::c_api)
    add_subdirectory(../c_api c_api)
  endif()
endif()
