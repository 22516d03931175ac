# tenon_add_engine(<target> OPS <operator>... [HEADERS <header>...] [PINS <pin>...]
#                  [ISAS <isa>...] [CLASS <name>] [HEADER <path>])
#
# Makes a static library with a kernel table for the operators, and their vector routines for each
# instruction set. docs/engines.md describes the arguments.
function(tenon_add_engine name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CLASS;HEADER" "OPS;HEADERS;PINS;ISAS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_OPS)
    message(FATAL_ERROR "tenon_add_engine(${name}): expected OPS and a list of operators")
  endif()
  string(MAKE_C_IDENTIFIER ${name} identifier)
  if(NOT arg_CLASS)
    set(arg_CLASS ${identifier})
  endif()
  if(NOT arg_HEADER)
    set(arg_HEADER ${name}.hpp)
  endif()
  if(arg_HEADER IN_LIST arg_HEADERS)
    message(FATAL_ERROR "tenon_add_engine(${name}): the generated ${arg_HEADER} would hide your "
                        "header of that name; give it another with HEADER")
  endif()
  get_property(built_in GLOBAL PROPERTY TENON_OPERATORS)
  list(TRANSFORM arg_OPS REPLACE "^ALL$" "${built_in}")
  set(operators ${arg_OPS})
  list(REMOVE_DUPLICATES operators)

  _tenon_choose_isas(isas mask ${arg_ISAS})
  _tenon_routines_library(routines ${mask} ${isas})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  _tenon_add_library(${name})
  target_link_libraries(${name} PUBLIC ${routines})
  target_include_directories(${name} PUBLIC ${folder}/include)
  if(arg_HEADERS)
    target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  endif()

  # A large engine is compiled family by family, so that a change rebuilds little of it.
  list(LENGTH operators count)
  set(parts "")
  set(all_headers ${arg_HEADERS})
  set(all_types "")
  foreach(type IN LISTS operators)
    set(part own)
    # The entry is any C++ type, and may wrap built-in operators: Only<Add, float>.
    string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${type}")
    set(headers "")
    foreach(word IN LISTS words)
      get_property(header GLOBAL PROPERTY TENON_HEADER_OF_${word})
      list(APPEND headers ${header})
    endforeach()
    if(type IN_LIST built_in)
      set(type tenon::ops::${type})
      if(count GREATER 16)
        string(REGEX REPLACE "^tenon/ops/([^/]+)/.*" "\\1" part ${headers})
      endif()
    endif()
    list(APPEND parts ${part})
    list(APPEND headers_${part} ${headers})
    list(APPEND types_${part} "${type}")
    list(APPEND all_headers ${headers})
    list(APPEND all_types "${type}")
  endforeach()
  list(REMOVE_DUPLICATES parts)

  list(TRANSFORM arg_PINS REPLACE "^([^=]+)=(.+)$" "Pin<\\1, \\2>")
  list(JOIN arg_PINS ", " pins)
  set(pins "Pinned<${pins}>")
  set(prelude "namespace tenon::ops {}\nnamespace tenon::${identifier}_parts {\nusing namespace ops;\n")
  set(declarations "")
  set(calls "")
  foreach(part IN LISTS parts)
    _tenon_include_lines(includes ${headers_${part}} ${arg_HEADERS})
    list(JOIN types_${part} ", " types)
    set(signature "KernelTable::Entries ${part}_entries()")
    set(definition "${signature} { return tenon::detail::entries<${pins}, ${types}>(); }\n}\n")
    set(engine "#include <tenon/kernel/engine.hpp>\n${prelude}")
    _tenon_add_unit(${name} ${folder}/${part}.cpp "${includes}${engine}${definition}")
    _tenon_add_isa_units(${name} ${folder}/${part}
      "${includes}#ifdef TENON_HAS_ROUTINES\n${engine}inline ${definition}#endif\n" ${isas})
    string(APPEND declarations "${signature};\n")
    list(APPEND calls "${part}_entries()")
  endforeach()

  _tenon_include_lines(includes ${arg_HEADER} tenon/kernel/engine.hpp ${all_headers})
  list(JOIN all_types ",\n    " all_types)
  list(JOIN calls ", " calls)
  _tenon_add_unit(${name} ${folder}/table.cpp "${includes}${prelude}${declarations}
// Conflicts can cross the parts, so the whole list is checked here.
static_assert(std::is_empty_v<Engine<\n    ${all_types}>>);
inline KernelTable table() { return {{${calls}}, tenon::detail::pins_of<${pins}>}; }
}
tenon::KernelTable ${arg_CLASS}::table() { return tenon::${identifier}_parts::table(); }
")

  string(REGEX MATCH "^((.+)::)?([^:]+)$" unused ${arg_CLASS})
  set(class "struct ${CMAKE_MATCH_3} {\n  static tenon::KernelTable table();\n};\n")
  if(CMAKE_MATCH_2)
    set(class "namespace ${CMAKE_MATCH_2} {\n${class}}\n")
  endif()
  _tenon_generate(${folder}/include/${arg_HEADER}
    "#pragma once\n#include <tenon/kernel/kernel_table.hpp>\n${class}")
endfunction()
