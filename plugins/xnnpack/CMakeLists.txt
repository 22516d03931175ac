# The XNNPACK provider. It uses only tenon's public names, and is also a project of its own.
cmake_minimum_required(VERSION 3.25)
project(tenon_xnnpack CXX)
# In tenon's own build, the plug-in is left out if XNNPACK is missing.
set(need "")
if(PROJECT_IS_TOP_LEVEL)
  find_package(tenon REQUIRED)
  set(need REQUIRED)
endif()

find_path(TENON_XNNPACK_INCLUDE_DIR xnnpack.h ${need})
find_library(TENON_XNNPACK_LIBRARY XNNPACK ${need})
if(NOT TENON_XNNPACK_INCLUDE_DIR OR NOT TENON_XNNPACK_LIBRARY)
  message(STATUS "tenon: no XNNPACK plug-in, since it needs Debian's libxnnpack-dev and libpthreadpool-dev")
  return()
endif()

tenon_add_plugin(tenon_xnnpack HEADERS provider.hpp PROVIDERS "xnnpack::kind()"
                 SOURCES lowering.cpp operators.cpp pipeline.cpp provider.cpp threads.cpp)
set_target_properties(tenon_xnnpack PROPERTIES UNITY_BUILD ON)
target_include_directories(tenon_xnnpack SYSTEM PRIVATE ${TENON_XNNPACK_INCLUDE_DIR})
target_link_libraries(tenon_xnnpack PRIVATE ${TENON_XNNPACK_LIBRARY})

if(PROJECT_IS_TOP_LEVEL OR TENON_INSTALL)
  include(GNUInstallDirs)
  install(TARGETS tenon_xnnpack DESTINATION ${CMAKE_INSTALL_LIBDIR}/tenon)
endif()
