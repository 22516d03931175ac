# Built by Emscripten, with TENON_GENERATOR naming a `tenon` program: see docs/platforms.md.
cmake_minimum_required(VERSION 3.25)
project(web_digits CXX)
# For size. The page catches errors in JavaScript, so the C++ needs no code to unwind its stack.
string(APPEND CMAKE_CXX_FLAGS " -fignore-exceptions")
set(CMAKE_CXX_FLAGS_MINSIZEREL "-Oz -flto -DNDEBUG")
set(TENON_BUILD_ONNX OFF)
add_subdirectory(../.. tenon)

# The options leave out the algorithms for large layers.
tenon_compile_model(digits_model MODEL ../digits/digits.onnx NAME Digits SHAPES image=1x1x8x8
  OPTIONS conv.algorithm=direct gemm.algorithm=plain)
add_executable(digits classify.cpp)
target_link_libraries(digits PRIVATE digits_model)
target_link_options(digits PRIVATE --no-entry -sEXPORT_ES6 -sENVIRONMENT=web -sFILESYSTEM=0
  -sMALLOC=emmalloc -sEXPORTED_RUNTIME_METHODS=HEAPF32,HEAPU8
  -sEXPORTED_FUNCTIONS=_room_for_weights,_load,_pixels,_classify)
set_target_properties(digits PROPERTIES RUNTIME_OUTPUT_DIRECTORY site)
add_custom_command(TARGET digits POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_PROPERTY:digits_model,TENON_WEIGHTS> site)
foreach(file index.html page.js)
  configure_file(${file} site/${file} COPYONLY)
endforeach()
