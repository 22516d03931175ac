# The program that reads models at build time: `given` if there is one, and otherwise `tenon`, built
# anew with the user's own operators if there are any. The result is a target or a path.
function(_tenon_generator result name given own_operators own_headers)
  if(NOT given AND NOT own_operators)
    set(given ${TENON_GENERATOR})
  endif()
  if(given)
    if(NOT TARGET ${given})
      find_program(path ${given} HINTS ${CMAKE_CURRENT_SOURCE_DIR} NO_CACHE NO_CMAKE_FIND_ROOT_PATH
                   REQUIRED)
      set(given ${path})
    endif()
    set(${result} ${given} PARENT_SCOPE)
    return()
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(FATAL_ERROR "${name}: reading a model needs a tenon that runs on this machine. Name one "
      "with GENERATOR or -DTENON_GENERATOR, or give an engine an OPS_FILE from `tenon ops MODEL`.")
  endif()
  if(NOT TARGET tenon::program OR (own_operators AND NOT TARGET tenon::cli))
    message(FATAL_ERROR "${name}: reading a model needs the tenon program, and so protobuf, "
      "onnx/onnx.proto, CLI11, fmt and nlohmann_json. Install them, or name a built tenon with GENERATOR.")
  endif()
  if(NOT own_operators)
    set(${result} tenon::program PARENT_SCOPE)
    return()
  endif()

  get_property(isas GLOBAL PROPERTY TENON_STOCK_ISAS)
  string(MAKE_C_IDENTIFIER ${name}_own own)
  tenon_add_engine(${own} OPS ${own_operators} HEADERS ${own_headers} ISAS ${isas})
  add_executable(${name}_generator EXCLUDE_FROM_ALL)
  _tenon_include_lines(includes ${own}.hpp tenon/program.hpp tenon/stock.hpp)
  _tenon_add_unit(${name}_generator ${CMAKE_CURRENT_BINARY_DIR}/generated/${own}/main.cpp
    "${includes}int main(int argc, char** argv) {
  return tenon::run_program<${own}, tenon::Stock>(argc, argv);
}
")
  target_link_libraries(${name}_generator PRIVATE ${own} tenon::cli tenon::stock)
  set(${result} ${name}_generator PARENT_SCOPE)
endfunction()

function(_tenon_refuse_unknown_arguments call)
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call}: expected a keyword, found '${arg_UNPARSED_ARGUMENTS}'")
  endif()
endfunction()
