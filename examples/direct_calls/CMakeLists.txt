cmake_minimum_required(VERSION 3.25)
project(direct_calls CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED)
endif()

add_executable(direct_calls main.cpp)
target_link_libraries(direct_calls PRIVATE tenon::headers)
