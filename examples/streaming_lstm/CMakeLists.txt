cmake_minimum_required(VERSION 3.25)
project(streaming_lstm CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED program)
endif()

tenon_compile_model(denoiser MODEL denoiser.onnx NAME Denoiser
  SHAPES noisy=32x1x1 CARRY next_h=h next_c=c)
add_executable(streaming_lstm main.cpp)
target_link_libraries(streaming_lstm PRIVATE denoiser)
