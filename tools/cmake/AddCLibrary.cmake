# tenon_add_c_library(<target> ENGINE <target> [CLASS <name>] [HEADER <path>])
#
# Makes <target>/libonnxruntime.so, which has ONNX Runtime's C API. CLASS and HEADER are as they were
# given to tenon_add_engine.
function(tenon_add_c_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ENGINE;CLASS;HEADER" "")
  set(call "tenon_add_c_library(${name})")
  _tenon_refuse_unknown_arguments(${call})
  if(NOT arg_ENGINE)
    message(FATAL_ERROR "${call}: expected ENGINE")
  elseif(NOT TARGET tenon::c_api)
    message(FATAL_ERROR "${call}: this tenon was built without onnxruntime_c_api.h, or protobuf is missing")
  endif()
  if(NOT arg_CLASS)
    string(MAKE_C_IDENTIFIER ${arg_ENGINE} arg_CLASS)
  endif()
  if(NOT arg_HEADER)
    set(arg_HEADER ${arg_ENGINE}.hpp)
  endif()

  # A client asks for a symbol version named after the ONNX Runtime release that it was linked with.
  # The symbols here are unversioned and so match any, but the dynamic loader still needs each
  # version's name to be defined.
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  set(versions "")
  foreach(minor RANGE 14 40)
    foreach(patch RANGE 4)
      string(APPEND versions "VERS_1.${minor}.${patch} {};\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${folder}/versions.map CONTENT "${versions}")

  add_library(${name} SHARED)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME onnxruntime SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name} CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${name} PRIVATE -O2)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,--version-script=${folder}/versions.map)
  target_link_libraries(${name} PRIVATE tenon::c_api ${arg_ENGINE})
  _tenon_include_lines(includes tenon/c_api.hpp ${arg_HEADER})
  _tenon_add_unit(${name} ${folder}/exports.cpp "${includes}
extern \"C\" [[gnu::visibility(\"default\")]] const OrtApiBase* OrtGetApiBase() noexcept {
  return tenon::detail::ort_api_base(${arg_CLASS}::table, ${arg_CLASS}::providers);
}

// The CPU always takes what is left.
extern \"C\" [[gnu::visibility(\"default\")]]
void* OrtSessionOptionsAppendExecutionProvider_CPU(void* /*options*/, int /*use_arena*/) noexcept {
  return nullptr;
}
")
endfunction()
