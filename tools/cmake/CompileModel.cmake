# tenon_compile_model(<target> MODEL <file> [NAME <class>] [SHAPES <input=1x128>...]
#                     [CARRY <output=input>...] [OPTIONS <key=value>...] [THREADS <count>]
#                     [FREEZE_INITIALIZERS] [ISAS <isa>...] [OPS <operator>...]
#                     [HEADERS <header>...] [GENERATOR <program>])
#
# Makes a static library with <class>.hpp from `tenon compile`, its weights, and its vector routines
# for each instruction set. docs/compiling.md describes the arguments.
function(tenon_compile_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FREEZE_INITIALIZERS" "MODEL;NAME;THREADS;GENERATOR"
                        "SHAPES;CARRY;OPTIONS;ISAS;OPS;HEADERS")
  _tenon_refuse_unknown_arguments("tenon_compile_model(${name})")
  if(NOT arg_MODEL)
    message(FATAL_ERROR "tenon_compile_model(${name}): expected MODEL and an ONNX file")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL)
  if(NOT arg_NAME)
    string(MAKE_C_IDENTIFIER ${name} arg_NAME)
  endif()
  list(TRANSFORM arg_SHAPES PREPEND --shape=)
  list(TRANSFORM arg_CARRY PREPEND --carry=)
  list(TRANSFORM arg_OPTIONS PREPEND --set=)
  list(TRANSFORM arg_THREADS PREPEND --threads=)
  set(flags ${arg_SHAPES} ${arg_CARRY} ${arg_OPTIONS} ${arg_THREADS})
  if(arg_FREEZE_INITIALIZERS)
    list(APPEND flags --freeze-initializers)
  endif()

  _tenon_refuse_unknown_operators("tenon_compile_model(${name})" "${arg_HEADERS}" ${arg_OPS})
  _tenon_generator(generator ${name} "${arg_GENERATOR}" "${arg_OPS}" "${arg_HEADERS}")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/${name})
  set(stem ${folder}/${arg_NAME})
  add_custom_command(
    OUTPUT ${stem}.hpp ${stem}.weights ${stem}_weights.cpp
    COMMAND ${generator} compile ${arg_MODEL} --name ${arg_NAME} -o ${folder} ${flags}
    DEPENDS ${generator} ${arg_MODEL}
    COMMENT "Compiling ${arg_MODEL}"
    VERBATIM)

  _tenon_choose_isas(isas mask ${arg_ISAS})
  _tenon_routines_libraries(routines ${mask} "${isas}" ALL)
  _tenon_add_library(${name})
  target_link_libraries(${name} PUBLIC ${routines})
  target_sources(${name} PRIVATE ${stem}.hpp ${stem}_weights.cpp)
  set_source_files_properties(${stem}_weights.cpp PROPERTIES
    OBJECT_DEPENDS ${stem}.weights COMPILE_OPTIONS "-fno-lto;-I${folder};-Wa,-I${folder}")
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${folder}>)
  if(arg_HEADERS)
    target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
  endif()
  set_target_properties(${name} PROPERTIES TENON_WEIGHTS ${stem}.weights)
  _tenon_add_isa_units(${name} ${stem} "#include \"${arg_NAME}.hpp\"\n" ${isas})
endfunction()
