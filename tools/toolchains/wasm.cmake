# Emscripten, with node to run the tests. tools/toolchain copies this file beside the tools and libraries.
set(EMSCRIPTEN_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR}/tools/lib/emscripten-4.0.9)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/tools/bin/node)
set(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR})
include(${EMSCRIPTEN_ROOT_PATH}/cmake/Modules/Platform/Emscripten.cmake)

# A link at -O2 or above runs wasm-opt, and conda-forge's is too old for this Emscripten.
set(CMAKE_EXE_LINKER_FLAGS_RELEASE_INIT -O1)
set(CMAKE_EXE_LINKER_FLAGS_MINSIZEREL_INIT -O1)
