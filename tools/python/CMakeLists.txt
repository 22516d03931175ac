# The Python module. In tenon's own build, <build>/python is the folder for PYTHONPATH.
if(NOT SKBUILD)
  set(need QUIET)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy ${need})
if(Python_FOUND)
  find_package(nanobind CONFIG ${need} HINTS ${Python_SITELIB}/nanobind/cmake)
endif()
if(NOT nanobind_FOUND)
  message(STATUS "tenon: no Python module, since Python's headers, NumPy or nanobind is missing")
  return()
endif()

# nanobind's own sources are not written for tenon's warnings.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(tenon_python NB_DOMAIN tenon NB_SUPPRESS_WARNINGS NOMINSIZE
  arrays.cpp module.cpp requests.cpp sessions.cpp)
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(tenon_python PRIVATE ${warnings})
target_link_libraries(tenon_python PRIVATE tenon::stock tenon::onnx tenon::plugins Python::NumPy)
target_link_options(tenon_python PRIVATE LINKER:--exclude-libs,ALL,--disable-new-dtags)
set(package ${PROJECT_BINARY_DIR}/python/tenon)
set_target_properties(tenon_python PROPERTIES UNITY_BUILD ON OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tenon tenon/*.py*)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tenon/${source} ${package}/${source} SYMBOLIC)
endforeach()

if(SKBUILD)
  # The wheel carries the libraries that a system may lack.
  install(TARGETS tenon_python RUNTIME_DEPENDENCY_SET libraries LIBRARY DESTINATION tenon)
  install(RUNTIME_DEPENDENCY_SET libraries DESTINATION tenon/lib
    PRE_INCLUDE_REGEXES protobuf re2 absl utf8_ PRE_EXCLUDE_REGEXES .)
  install(TARGETS tenon_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
