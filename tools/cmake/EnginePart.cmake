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

# The entries in a file from `tenon ops MODEL`.
function(_tenon_read_entries result path)
  file(STRINGS ${path} version REGEX "^# tenon operator list, version ")
  if(version AND NOT version MATCHES " 1$")
    message(FATAL_ERROR "${path}: expected an operator list of version 1, found '${version}'")
  endif()
  file(STRINGS ${path} entries REGEX "^ *[^# ]")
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
