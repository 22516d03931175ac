# zig's Clang, for macOS on Arm. tools/toolchain copies this file beside the tools and libraries.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_C_COMPILER ${CMAKE_CURRENT_LIST_DIR}/tools/cc)
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/tools/c++)
set(CMAKE_AR ${CMAKE_CURRENT_LIST_DIR}/tools/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${CMAKE_CURRENT_LIST_DIR}/tools/ranlib CACHE FILEPATH "")
# zig cannot link a bundle, and a dynamic library can be loaded in the same way.
set(CMAKE_MODULE_LINKER_FLAGS_INIT -shared)
# CMake insists on one, but calls it only to install a shared library.
set(CMAKE_INSTALL_NAME_TOOL true CACHE FILEPATH "")

set(CMAKE_FIND_ROOT_PATH ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
