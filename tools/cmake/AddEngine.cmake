# tenon_add_engine(<target> [MODELS <file>...] [OPS <operator>...] [OPS_FILE <file>]
#                  [HEADERS <header>...] [PINS <pin>...] [ISAS <isa>...]
#                  [PROVIDERS <provider>...] [CLASS <name>] [HEADER <path>] [GENERATOR <program>])
#
# Makes a static library with a kernel table for the operators, and their vector routines for each
# instruction set. docs/cmake.md describes the arguments.
function(tenon_add_engine name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "CLASS;HEADER;OPS_FILE;GENERATOR"
                        "MODELS;OPS;HEADERS;PINS;ISAS;PROVIDERS")
  set(call "tenon_add_engine(${name})")
  _tenon_refuse_unknown_arguments(${call})
  _tenon_choose_providers(providers ${call} ${arg_PROVIDERS})
  string(MAKE_C_IDENTIFIER ${name} identifier)
  if(NOT arg_CLASS)
    set(arg_CLASS ${identifier})
  endif()
  if(NOT arg_HEADER)
    set(arg_HEADER ${name}.hpp)
  endif()
  if(arg_HEADER IN_LIST arg_HEADERS)
    message(FATAL_ERROR "${call}: the generated ${arg_HEADER} would hide your header of that name; "
                        "give it another with HEADER")
  endif()
  _tenon_available_operators(built_in)
  list(TRANSFORM arg_OPS REPLACE "^ALL$" "${built_in}")
  set(operators ${arg_OPS})
  if(arg_OPS_FILE)
    cmake_path(ABSOLUTE_PATH arg_OPS_FILE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arg_OPS_FILE})
    _tenon_read_entries(listed ${arg_OPS_FILE})
    list(APPEND operators ${listed})
  endif()
  list(REMOVE_DUPLICATES operators)
  if(NOT operators AND NOT arg_MODELS)
    message(FATAL_ERROR "${call}: expected MODELS, OPS or OPS_FILE")
  endif()

  _tenon_choose_isas(isas mask ${arg_ISAS})
  _tenon_refuse_unknown_operators(${call} "${arg_HEADERS}" ${operators})
  _tenon_needs_of(needs ${operators})
  if(arg_MODELS)
    list(APPEND needs ALL)
  endif()
  _tenon_routines_libraries(routines ${mask} "${isas}" ${needs})
  if(re2 IN_LIST needs AND NOT TARGET tenon::re2)
    message(FATAL_ERROR "${call}: RegexFullMatch and MsTokenizer need RE2 (Debian's libre2-dev)")
  elseif(re2 IN_LIST needs OR (arg_MODELS AND TARGET tenon::re2))
    list(APPEND routines tenon::re2)
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  _tenon_add_library(${name})
  list(TRANSFORM providers PREPEND tenon:: OUTPUT_VARIABLE libraries)
  target_link_libraries(${name} PUBLIC ${libraries} ${routines} tenon::runtime)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${folder}/include>)
  if(arg_HEADERS)
    target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  endif()
  list(TRANSFORM arg_PINS REPLACE "^([^=]+)=(.+)$" "Pin<\\1, \\2>")
  list(JOIN arg_PINS ", " pins)
  set(pins "Pinned<${pins}>")
  set(scope ${identifier}_parts)

  # The generator decides which of the user's own operators the models need.
  set(held "")
  set(offered "")
  foreach(type IN LISTS operators)
    _tenon_describe_entry(headers own "${type}")
    if(own AND arg_MODELS)
      list(APPEND offered "${type}")
    else()
      list(APPEND held "${type}")
    endif()
  endforeach()
  _tenon_divide_into_parts(${held})
  foreach(part IN LISTS parts)
    _tenon_write_part(${folder}/${part}.ipp ${scope} ${part} "${pins}" "${arg_HEADERS}"
                      ${types_${part}})
    _tenon_add_unit(${name} ${folder}/${part}.cpp "#include \"${part}.ipp\"\n")
    if(vector_types_${part})
      _tenon_write_part(${folder}/${part}_vectors.ipp ${scope} ${part}_vectors "${pins}"
                        "${arg_HEADERS}" ${vector_types_${part}})
      _tenon_add_isa_units(${name} ${folder}/${part} "#include \"${part}_vectors.ipp\"\n" ${isas})
    endif()
  endforeach()
  if(arg_MODELS)
    if(TARGET tenon_lister AND NOT (offered OR arg_GENERATOR OR TENON_GENERATOR))
      set(generator tenon_lister)
    else()
      _tenon_generator(generator ${name} "${arg_GENERATOR}" "${offered}" "${arg_HEADERS}")
    endif()
    _tenon_add_needed_part(${name} ${folder} ${generator} ${scope} "${pins}" "${arg_HEADERS}"
                           ${arg_MODELS})
    list(APPEND parts needed)
    _tenon_add_unit(${name} ${folder}/needed.cpp "#include \"needed.ipp\"\n")
    _tenon_add_isa_units(${name} ${folder}/needed "#include \"needed.ipp\"\n" ${isas})
  endif()
  _tenon_add_engine_class(${name} ${folder} ${arg_CLASS} ${arg_HEADER} ${scope} "${pins}"
                          "${parts}" "${held}" "${arg_HEADERS}")
  _tenon_add_provider_list(${name} ${folder} ${arg_CLASS} ${arg_HEADER} ${providers})
endfunction()

function(_tenon_available_operators result)
  _tenon_operators_that_need(unused names re2)
  if(TARGET tenon::re2)
    get_property(names GLOBAL PROPERTY TENON_OPERATORS)
  endif()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Defines <class>::providers() in a unit of its own, so that only a program that asks for a provider
# by name links the providers.
function(_tenon_add_provider_list name folder class header)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "tenon/providers/\\1/provider.hpp" OUTPUT_VARIABLE headers)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "tenon::\\1::kind()" OUTPUT_VARIABLE kinds)
  list(JOIN kinds ", " kinds)
  _tenon_include_lines(includes ${header} tenon/runtime/provider_choice.hpp ${headers})
  _tenon_add_unit(${name} ${folder}/providers.cpp "${includes}
std::vector<tenon::ProviderKind> ${class}::providers() { return {${kinds}}; }
")
endfunction()

function(_tenon_add_needed_part name folder generator scope pins own_headers)
  set(models "")
  foreach(model IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH model)
    list(APPEND models ${model})
  endforeach()
  get_property(operators GLOBAL PROPERTY TENON_OPERATOR_LIST)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteNeededPart.cmake)
  add_custom_command(
    OUTPUT ${folder}/needed.txt
    BYPRODUCTS ${folder}/needed.ipp
    COMMAND ${generator} ops ${models} -o ${folder}/needed.txt
    COMMAND ${CMAKE_COMMAND} -DOPERATORS=${operators} -DNEEDED=${folder}/needed.txt
            -DOUTPUT=${folder}/needed.ipp -DSCOPE=${scope} "-DPINS=${pins}"
            "-DHEADERS=${own_headers}" -P ${script}
    DEPENDS ${generator} ${models} ${script}
    COMMENT "Finding the kernels that ${name} needs"
    VERBATIM)
  target_sources(${name} PRIVATE ${folder}/needed.txt)
endfunction()

# The class that users name, whose functions join the parts.
function(_tenon_add_engine_class name folder class header scope pins parts types headers)
  set(declarations "")
  set(entries "")
  set(sources "")
  foreach(part IN LISTS parts)
    string(APPEND declarations
      "KernelTable::Entries ${part}_entries();\nSources ${part}_sources();\n")
    list(APPEND entries "${part}_entries()")
    list(APPEND sources "${part}_sources()")
  endforeach()
  list(JOIN entries ", " entries)
  list(JOIN sources ", " sources)
  # tenon's tests check that built-in operators do not conflict. If the list has no others, this
  # unit skips the check and includes none of their headers.
  get_property(built_in GLOBAL PROPERTY TENON_OPERATORS)
  set(others ${types})
  list(REMOVE_ITEM others ${built_in})
  if(NOT others)
    set(types "")
  endif()
  foreach(type IN LISTS types)
    _tenon_describe_entry(more own "${type}")
    list(APPEND headers ${more})
  endforeach()
  _tenon_join_operators(types ${types})
  _tenon_include_lines(includes ${header} tenon/kernel/engine.hpp ${headers})
  _tenon_add_unit(${name} ${folder}/table.cpp "${includes}
namespace tenon::ops {}
namespace tenon::${scope} {
using namespace ops;
using Sources = std::vector<tenon::detail::OperatorSource>;
${declarations}
// Conflicts can cross the parts, so the whole list is checked here.
static_assert(std::is_empty_v<Engine<\n    ${types}>>);

inline KernelTable table() {
  return {{${entries}}, tenon::detail::pins_of<${pins}>, {TENON_BUILT_ISAS}};
}

inline Sources sources() {
  Sources all;
  for (const Sources& part : {${sources}}) all.insert(all.end(), part.begin(), part.end());
  return all;
}
}
tenon::KernelTable ${class}::table() { return tenon::${scope}::table(); }
tenon::${scope}::Sources ${class}::sources() { return tenon::${scope}::sources(); }
")

  string(REGEX MATCH "^((.+)::)?([^:]+)$" unused ${class})
  set(code "struct ${CMAKE_MATCH_3} {
  static tenon::KernelTable table();
  static std::vector<tenon::detail::OperatorSource> sources();
  static std::vector<tenon::ProviderKind> providers();
};
")
  if(CMAKE_MATCH_2)
    set(code "namespace ${CMAKE_MATCH_2} {\n${code}}\n")
  endif()
  _tenon_generate(${folder}/include/${header}
    "#pragma once\n#include <tenon/kernel/kernel_table.hpp>
namespace tenon {\nstruct ProviderKind;\n}\n${code}")
endfunction()
