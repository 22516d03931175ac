cmake_minimum_required(VERSION 3.25)
project(camera_pipeline CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED onnx)
endif()

# Debian has OpenCV's CMake files only in the package of all its modules.
find_path(OPENCV_HEADERS opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OPENCV_CORE opencv_core REQUIRED)
find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)

tenon_add_engine(camera_engine CLASS CameraEngine OPS Conv Relu MaxPool Flatten Gemm Softmax
                 PROVIDERS opencl)
add_executable(camera_pipeline main.cpp)
target_include_directories(camera_pipeline SYSTEM PRIVATE ${OPENCV_HEADERS})
target_link_libraries(camera_pipeline PRIVATE camera_engine tenon::onnx ${OPENCV_CORE} ${OPENCV_IMGPROC})
