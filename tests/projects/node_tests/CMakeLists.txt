# test_compile.py writes the headers in MODELS. The stock engine has their vector routines.
cmake_minimum_required(VERSION 3.25)
project(node_runner CXX)
find_package(tenon REQUIRED)

add_executable(node_runner main.cpp)
target_include_directories(node_runner PRIVATE ${MODELS})
target_compile_options(node_runner PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(node_runner PRIVATE tenon::stock)
