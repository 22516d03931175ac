cmake_minimum_required(VERSION 3.25)
project(minimal_engine CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED)
endif()

# tenon::stock has the compiled vector routines of every built-in operator. The program takes only
# those of its own engine.
add_executable(minimal_engine main.cpp)
target_link_libraries(minimal_engine PRIVATE tenon::stock)
