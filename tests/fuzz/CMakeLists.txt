# libFuzzer targets, for the `fuzz` preset. tools/fuzz.py runs them.

# A little of every kind of node, which CI has the time to build.
tenon_add_engine(small_engine CLASS SmallEngine HEADER small_engine.hpp
  OPS Concat Gather If Loop MatMul Relu Reshape ShapeOf Slice)

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_fuzzer ${arg_SOURCES})
  target_link_libraries(${name}_fuzzer PRIVATE ${arg_LIBRARIES})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

# The mutators work on the loader's own messages. Their coverage would only mislead the search.
add_library(model_mutator OBJECT model_mutator.cpp)
target_include_directories(model_mutator SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated/tenon_onnx)
target_link_libraries(model_mutator PRIVATE tenon::onnx tenon::protobuf)
target_compile_options(model_mutator PRIVATE -fno-sanitize=fuzzer-no-link)
add_dependencies(model_mutator tenon_onnx)

add_fuzzer(model SOURCES model_fuzzer.cpp LIBRARIES model_mutator tenon::stock tenon::onnx)
add_fuzzer(small_model SOURCES model_fuzzer.cpp LIBRARIES model_mutator small_engine tenon::onnx)
target_compile_definitions(small_model_fuzzer PRIVATE SMALL_ENGINE)
add_fuzzer(npy SOURCES npy_fuzzer.cpp LIBRARIES tenon::headers tenon::zip)
add_fuzzer(packed SOURCES packed_fuzzer.cpp LIBRARIES tenon::runtime tenon::onnx)
target_compile_definitions(packed_fuzzer PRIVATE TENON_LINKED_ISAS=0)
add_fuzzer(options SOURCES options_fuzzer.cpp LIBRARIES small_engine)
