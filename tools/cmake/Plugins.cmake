# tenon::plugins, which loads a plug-in, and which marks one with its release.
_tenon_add_library(tenon_plugins)
add_library(tenon::plugins ALIAS tenon_plugins)
target_link_libraries(tenon_plugins PUBLIC tenon::headers ${CMAKE_DL_LIBS})
target_compile_definitions(tenon_plugins PRIVATE TENON_LINKED_ISAS=0)
block()
  set(folder ${PROJECT_BINARY_DIR}/generated/tenon_plugins)
  set(layers platform core kernel graph plan runtime device)
  list(TRANSFORM layers REPLACE "^(.+)$" "${PROJECT_SOURCE_DIR}/include/tenon/\\1/*pp")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${layers})
  set(script ${CMAKE_CURRENT_LIST_DIR}/WriteRelease.cmake)
  add_custom_command(
    OUTPUT ${folder}/release.cpp
    COMMAND ${CMAKE_COMMAND} "-DHEADERS=${headers}" -DVERSION=${PROJECT_VERSION}
            -DOUTPUT=${folder}/release.cpp -P ${script}
    DEPENDS ${headers} ${script}
    VERBATIM)
  target_sources(tenon_plugins PRIVATE ${folder}/release.cpp)
  _tenon_add_unit(tenon_plugins ${folder}/load.cpp "#include <tenon/runtime/plugin.ipp>\n")
endblock()
