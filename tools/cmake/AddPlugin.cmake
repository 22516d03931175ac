# tenon_add_plugin(<target> [OPS <operator>...] [PROVIDERS <expression>...] [PASSES <expression>...]
#                  [HEADERS <header>...] [SOURCES <file>...] [ISAS <isa>...])
#
# Makes <target>.so or <target>.dll, which `--plugin` and `load_plugin` take. docs/plugins.md
# describes the arguments.
function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPS;PROVIDERS;PASSES;HEADERS;SOURCES;ISAS")
  set(call "tenon_add_plugin(${name})")
  _tenon_refuse_unknown_arguments(${call})
  if(NOT arg_OPS AND NOT arg_PROVIDERS AND NOT arg_PASSES)
    message(FATAL_ERROR "${call}: expected OPS, PROVIDERS or PASSES")
  endif()

  add_library(${name} MODULE ${arg_SOURCES})
  # It holds its own copy of tenon, which it neither exports nor takes from its host.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_options(${name} PRIVATE
    "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL,-Bsymbolic,--gc-sections>")
  set(exported "[[gnu::visibility(\"default\")]]")
  if(WIN32)
    set(exported "__declspec(dllexport)")
  endif()
  target_compile_options(${name} PRIVATE $<$<CONFIG:>:-O2>)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

  set(headers ${arg_HEADERS})
  set(kernels "")
  if(arg_OPS)
    string(MAKE_C_IDENTIFIER ${name}_engine class)
    tenon_add_engine(${name}_engine CLASS ${class} OPS ${arg_OPS} HEADERS ${arg_HEADERS} ISAS ${arg_ISAS})
    target_link_libraries(${name} PRIVATE ${name}_engine)
    list(APPEND headers ${name}_engine.hpp)
    set(kernels "  plugin->kernels = ${class}::table();\n")
  else()
    _tenon_choose_isas(isas mask ${arg_ISAS})
    _tenon_routines_libraries(routines ${mask} "${isas}")
    target_link_libraries(${name} PRIVATE ${routines})
  endif()
  target_link_libraries(${name} PRIVATE tenon::runtime tenon::plugins)

  list(JOIN arg_PROVIDERS ", " providers)
  list(JOIN arg_PASSES ", " passes)
  _tenon_include_lines(includes tenon/runtime/plugin.hpp ${headers})
  _tenon_add_unit(${name} ${CMAKE_CURRENT_BINARY_DIR}/generated/${name}/plugin.cpp "${includes}
extern \"C\" ${exported} const char* tenon_plugin_release() {
  return tenon::detail::plugin_release();
}

extern \"C\" ${exported}
bool tenon_describe_plugin(tenon::detail::Budget::Slot budget, tenon::Plugin* plugin) {
  if (!tenon::detail::Budget::use_slot(budget)) return false;
${kernels}  plugin->providers = {${providers}};
  plugin->passes = {${passes}};
  return true;
}
")
endfunction()
