cmake_minimum_required(VERSION 3.25)
project(classify_photo CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED onnx)
endif()

find_path(STB_HEADERS stb_image.h PATH_SUFFIXES stb REQUIRED)

# The list is from `tenon ops resnet18.onnx`, so the build needs neither the model nor a generator.
tenon_add_engine(photo_engine CLASS PhotoEngine OPS_FILE operators.txt)
add_executable(classify_photo main.cpp)
target_include_directories(classify_photo SYSTEM PRIVATE ${STB_HEADERS})
target_link_libraries(classify_photo PRIVATE photo_engine tenon::onnx)
