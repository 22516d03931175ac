cmake_minimum_required(VERSION 3.25)
project(kernel_options CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED)
endif()

tenon_add_engine(swish_engine CLASS SwishEngine HEADERS swish.hpp OPS example::Swish)

# The same engine with the option fixed, and so without the code of the other variant.
tenon_add_engine(hard_swish_engine CLASS HardSwishEngine HEADERS swish.hpp OPS example::Swish
  PINS example::swish_gate=example::Gate::hard)

add_executable(kernel_options main.cpp)
target_link_libraries(kernel_options PRIVATE swish_engine hard_swish_engine)
