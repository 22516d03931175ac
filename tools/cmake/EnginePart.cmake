# One separately compiled part of an engine.

# The headers of the built-in operators in a list entry, which is any C++ type, such as
# "Only<Add, float>". `own_result` is whether the operator itself is the user's.
function(_tenon_describe_entry headers_result own_result type)
  string(REGEX MATCHALL "[A-Za-z0-9_:]+" words "${type}")
  list(TRANSFORM words REPLACE "^(tenon::)?(ops::)?(.+)$" "\\3")
  list(REMOVE_ITEM words Only AtOpset Replace)
  set(headers "")
  foreach(word IN LISTS words)
    get_property(header GLOBAL PROPERTY TENON_HEADER_OF_${word})
    list(APPEND headers ${header})
  endforeach()
  list(GET words 0 first)
  get_property(built_in GLOBAL PROPERTY TENON_HEADER_OF_${first} SET)
  set(${headers_result} ${headers} PARENT_SCOPE)
  set(${own_result} ON PARENT_SCOPE)
  if(built_in)
    set(${own_result} OFF PARENT_SCOPE)
  endif()
endfunction()

# What these entries need, in the words of operators.txt. A user's own operator may need any routine.
function(_tenon_needs_of result)
  set(all "")
  foreach(type IN LISTS ARGN)
    _tenon_describe_entry(headers own "${type}")
    if(own)
      list(APPEND all vectors ALL)
    endif()
    string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${type}")
    foreach(word IN LISTS words)
      get_property(needs GLOBAL PROPERTY TENON_NEEDS_OF_${word})
      list(APPEND all ${needs})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES all)
  set(${result} "${all}" PARENT_SCOPE)
endfunction()

# Without HEADERS, an entry that is not built in would end in an error deep inside a template.
function(_tenon_refuse_unknown_operators call has_own_headers)
  set(Constant "needs no kernel, since the loader makes each Constant node an initializer; leave it out")
  set(Shape "is the class of shapes; the operator's C++ name is ShapeOf")
  set(Optional "is the class of optional values; the operator's C++ name is MakeOptional")
  foreach(type IN LISTS ARGN)
    _tenon_describe_entry(headers own "${type}")
    if(type MATCHES "^((Only|AtOpset)<)*(tenon::)?(ops::)?(Constant|Shape|Optional)([,>]|$)")
      message(FATAL_ERROR "${call}: ${CMAKE_MATCH_5} ${${CMAKE_MATCH_5}}")
    elseif(own AND NOT has_own_headers AND NOT headers)
      get_property(list_file GLOBAL PROPERTY TENON_OPERATOR_LIST)
      message(FATAL_ERROR "${call}: '${type}' is not a built-in operator. Their C++ names are in "
                          "${list_file}. For an operator of your own, give its header with HEADERS.")
    endif()
  endforeach()
endfunction()

# Sets `parts` to the names of an engine's parts. For each, `types_<part>` has its operators and
# `vector_types_<part>` those that may have vector routines. A large engine is compiled family by
# family, so that a change rebuilds little of it. Each unit has a fixed cost of seconds, so a small
# family without routines joins another.
function(_tenon_divide_into_parts)
  set(small 16)
  set(families "")
  foreach(type IN LISTS ARGN)
    _tenon_describe_entry(headers own "${type}")
    set(family listed)
    if(ARGC GREATER small AND NOT own)
      list(GET headers 0 first)
      string(REGEX REPLACE "^tenon/ops/([^/]+)/.*" "\\1" family ${first})
    endif()
    if(NOT family IN_LIST families)
      list(APPEND families ${family})
      set(all_${family} "")
      set(vectors_${family} "")
    endif()
    list(APPEND all_${family} "${type}")
    _tenon_needs_of(needs "${type}")
    if(vectors IN_LIST needs)
      list(APPEND vectors_${family} "${type}")
    endif()
  endforeach()

  set(parts "")
  set(open "")
  foreach(family IN LISTS families)
    set(part ${family})
    if(open AND NOT vectors_${family})
      set(part ${open})
      list(APPEND all_${part} ${all_${family}})
    else()
      list(APPEND parts ${part})
    endif()
    list(LENGTH all_${part} count)
    if(NOT vectors_${family})
      set(open "")
      if(count LESS small)
        set(open ${part})
      endif()
    endif()
    set(types_${part} ${all_${part}} PARENT_SCOPE)
    set(vector_types_${part} "${vectors_${part}}" PARENT_SCOPE)
  endforeach()
  set(parts ${parts} PARENT_SCOPE)
endfunction()

# The entries in a file from `tenon ops MODEL`.
function(_tenon_read_entries result path)
  file(STRINGS ${path} version REGEX "^# tenon operator list, version ")
  if(version AND NOT version MATCHES " 1[ \t]*$")
    message(FATAL_ERROR "${path}: expected an operator list of version 1, found '${version}'")
  endif()
  file(STRINGS ${path} entries REGEX "^[ \t]*[^# \t]")
  list(TRANSFORM entries STRIP)
  # A stored list lacks the operators that a function's body has gained since it was written.
  foreach(gain IN ITEMS "MsGroupQueryAttention:Equal,Range,Where"
                        "MsMultiHeadAttention:Equal,ShapeOf,Where" "ResizeOthers:Clip")
    string(REGEX REPLACE "[:,]" ";" operators ${gain})
    list(POP_FRONT operators function)
    if(entries MATCHES "<${function}[,>]")
      list(JOIN operators "|" names)
      list(FILTER entries EXCLUDE REGEX "^Only<(AtOpset<)?(${names})[,>]")
      list(APPEND entries ${operators})
    endif()
  endforeach()
  set(${result} ${entries} PARENT_SCOPE)
endfunction()

# Writes the code that defines <part>_entries() and <part>_sources(). A per-ISA unit reads it too, to
# learn the part's routines, unless none of its operators has any.
function(_tenon_write_part path scope part pins own_headers)
  set(all_headers ${own_headers})
  set(sources "")
  foreach(type IN LISTS ARGN)
    _tenon_describe_entry(headers own "${type}")
    list(APPEND all_headers ${headers})
    if(own)
      list(APPEND headers ${own_headers})
    endif()
    string(APPEND sources
      "      {\"${type}\", \"${headers}\", tenon::detail::entries<${pins}, ${type}>()},\n")
  endforeach()
  _tenon_include_lines(includes tenon/core/build.hpp ${all_headers})
  list(JOIN ARGN ", " types)
  _tenon_generate(${path} "${includes}
#if !defined(TENON_VECTOR_ISA) || defined(TENON_HAS_ROUTINES)
#include <tenon/kernel/engine.hpp>
namespace tenon::ops {}
namespace tenon::${scope} {
using namespace ops;
TENON_DEFINE KernelTable::Entries ${part}_entries() {
  return tenon::detail::entries<${pins}, OperatorList<${types}>>();
}
TENON_DEFINE std::vector<tenon::detail::OperatorSource> ${part}_sources() {
  return {\n${sources}  };
}
}
#endif
")
endfunction()
