# Generates the headers that codegen_test includes. It takes no protobuf, so it also runs under qemu.
add_executable(write_models codegen/write_models.cpp support.cpp)
target_include_directories(write_models PRIVATE .)
target_compile_definitions(write_models PRIVATE DOCTEST_CONFIG_DISABLE)
target_compile_options(write_models PRIVATE -Og)
target_link_libraries(write_models PRIVATE tenon::stock doctest::doctest)

block()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/models)
  set(files "")
  foreach(name Awkward Stream Viewing Vision)
    list(APPEND files ${folder}/${name}.hpp ${folder}/${name}.weights ${folder}/${name}_weights.cpp)
    set_source_files_properties(${folder}/${name}_weights.cpp PROPERTIES
      OBJECT_DEPENDS ${folder}/${name}.weights COMPILE_OPTIONS -Wa,-I${folder})
  endforeach()
  add_custom_command(OUTPUT ${files} COMMAND write_models ${folder} DEPENDS write_models)
  set(fixtures ${CMAKE_CURRENT_SOURCE_DIR}/fixtures)
  set_source_files_properties(fixtures/StoredV1_weights.cpp PROPERTIES
    COMPILE_OPTIONS -Wa,-I${fixtures})
  target_sources(codegen_test PRIVATE ${files} fixtures/StoredV1_weights.cpp)
  target_include_directories(codegen_test SYSTEM PRIVATE ${fixtures})
  target_include_directories(codegen_test PRIVATE ${folder})
  target_compile_definitions(codegen_test PRIVATE COMPILED_MODELS="${folder}" FIXTURES="${fixtures}")
endblock()
