cmake_minimum_required(VERSION 3.25)
project(digits CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED onnx)
endif()

tenon_add_engine(digits_engine CLASS DigitsEngine OPS Conv Relu MaxPool Flatten Gemm Softmax)
add_executable(digits main.cpp)
target_link_libraries(digits PRIVATE digits_engine tenon::onnx)
