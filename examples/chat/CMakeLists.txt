cmake_minimum_required(VERSION 3.25)
project(chat CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED onnx stock)
endif()

add_executable(chat main.cpp)
target_link_libraries(chat PRIVATE tenon::stock tenon::onnx)
