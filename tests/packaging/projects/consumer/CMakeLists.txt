# A user's project, which test_package.py builds against the package and against a git URL.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

if(url)
  include(FetchContent)
  FetchContent_Declare(tenon GIT_REPOSITORY ${url} GIT_TAG main)
  FetchContent_MakeAvailable(tenon)
else()
  find_package(tenon REQUIRED)
endif()

tenon_add_engine(engine CLASS MyEngine MODELS model.onnx)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE engine tenon::onnx)

# An engine and the loader also fit in a plug-in.
add_library(plugin SHARED app.cpp)
target_link_libraries(plugin PRIVATE engine tenon::onnx)
target_link_options(plugin PRIVATE LINKER:--no-undefined)

enable_testing()
