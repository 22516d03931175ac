# tenon_lister does the work of `tenon ops MODEL` for a project that adds tenon as a subdirectory, and
# would otherwise build the whole program for it. It has every operator's schema and rules, but only
# those kernels that folding and epilogues usually ask for.
if(PROJECT_IS_TOP_LEVEL OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  return()
endif()
block()
  set(folder ${PROJECT_BINARY_DIR}/generated/tenon_lister)
  set(evaluated "(activation|cast|generate|indexing|layout|logic|math|reduce|shape|tensor)/"
                "fused/(gelu|silu)" "quantized/quantize_linear" "linear/matmul.hpp")
  list(JOIN evaluated "|" evaluated)
  _tenon_available_operators(names)
  foreach(name IN LISTS names)
    get_property(header GLOBAL PROPERTY TENON_HEADER_OF_${name})
    if(header MATCHES "^tenon/ops/(${evaluated})")
      list(APPEND UsualTypesOnly ${name})
    else()
      list(APPEND SchemasOnly ${name})
    endif()
  endforeach()

  add_executable(tenon_lister EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/lister/main.cpp)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/tools/lister/main.cpp PROPERTIES
    COMPILE_DEFINITIONS TENON_LINKED_ISAS=0)
  set(parts UsualTypesOnly SchemasOnly)
  set(words kernels schemas)
  foreach(part word IN ZIP_LISTS parts words)
    _tenon_write_part(${folder}/${part}.ipp lister ${part} tenon::detail::${part} "" ${${part}})
    _tenon_add_unit(tenon_lister ${folder}/${part}.cpp "#include \"${part}.ipp\"
std::vector<tenon::detail::OperatorSource> sources_of_${word}() {
  return tenon::lister::${part}_sources();
}
unsigned isas_of_${word}() { return TENON_BUILT_ISAS; }
")
  endforeach()
  target_compile_options(tenon_lister PRIVATE -O0 -g0)
  set_target_properties(tenon_lister PROPERTIES CXX_SCAN_FOR_MODULES OFF)
  target_link_libraries(tenon_lister PRIVATE tenon::runtime tenon::onnx $<TARGET_NAME_IF_EXISTS:tenon::re2>)
endblock()
