# The program that wasm.py builds. MODEL has one input, `image`, of 1 x 3 x 224 x 224.
cmake_minimum_required(VERSION 3.25)
project(wasm_bench CXX)
set(TENON_BUILD_ONNX OFF)
add_subdirectory(../.. tenon)

tenon_compile_model(classifier MODEL ${MODEL} NAME Classifier SHAPES image=1x3x224x224)
add_executable(timed timed.cpp)
target_link_libraries(timed PRIVATE classifier)
if(EMSCRIPTEN)
  target_link_options(timed PRIVATE -sNODERAWFS)
endif()
