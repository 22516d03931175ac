# test_compile.py writes the headers in MODELS/1 to MODELS/BATCHES. The stock engine has their
# vector routines.
cmake_minimum_required(VERSION 3.25)
project(node_runner CXX)
find_package(tenon REQUIRED)

foreach(batch RANGE 1 ${BATCHES})
  add_executable(runner_${batch} main.cpp)
  target_include_directories(runner_${batch} PRIVATE ${MODELS}/${batch})
  target_compile_options(runner_${batch} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  target_link_libraries(runner_${batch} PRIVATE tenon::stock)
  # The source is the same, so clang-tidy need see only the first.
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
endforeach()
