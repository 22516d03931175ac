cmake_minimum_required(VERSION 3.25)
project(own_runner CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED cli)
endif()

tenon_add_engine(digits_runner_engine CLASS DigitsOnly MODELS ../digits/digits.onnx)
add_executable(own_runner main.cpp)
target_link_libraries(own_runner PRIVATE digits_runner_engine tenon::cli)
