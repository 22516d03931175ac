# Emscripten, with node to run the tests. tools/toolchain copies this file beside the tools and libraries.
set(EMSCRIPTEN_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/tools/lib/emscripten-4.0.9)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/tools/bin/node)
set(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR})
include(${EMSCRIPTEN_ROOT_PATH}/cmake/Modules/Platform/Emscripten.cmake)
