# Generates the headers that codegen_test includes. It takes no protobuf, so it also runs under qemu.
add_executable(write_models codegen/write_models.cpp ../support/support.cpp)
target_include_directories(write_models PRIVATE ../support)
target_compile_definitions(write_models PRIVATE DOCTEST_CONFIG_DISABLE)
target_compile_options(write_models PRIVATE -Og)
target_link_libraries(write_models PRIVATE tenon::stock doctest::doctest)

block()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated/models)
  set(files "")
  foreach(name Awkward Banded Stream Viewing Vision)
    list(APPEND files ${folder}/${name}.hpp ${folder}/${name}.weights ${folder}/${name}_weights.cpp)
    set_source_files_properties(${folder}/${name}_weights.cpp PROPERTIES
      OBJECT_DEPENDS ${folder}/${name}.weights COMPILE_OPTIONS "-I${folder};-Wa,-I${folder}")
  endforeach()
  add_custom_command(OUTPUT ${files} COMMAND write_models ${folder} DEPENDS write_models)
  set(fixtures ${PROJECT_SOURCE_DIR}/tests/fixtures)
  set(stored ${fixtures}/StoredV1_weights.cpp ${fixtures}/StoredV2_weights.cpp
    ${fixtures}/StoredV3_weights.cpp)
  set_source_files_properties(${stored} PROPERTIES COMPILE_OPTIONS -Wa,-I${fixtures})
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # These embed their weights for ELF alone.
    set(stored "")
    set_source_files_properties(codegen/stored_test.cpp PROPERTIES HEADER_FILE_ONLY ON)
  endif()
  # Each file of weights has an assembler flag of its own.
  set_target_properties(codegen_test PROPERTIES UNITY_BUILD OFF)
  target_sources(codegen_test PRIVATE ${files} ${stored})
  target_include_directories(codegen_test SYSTEM PRIVATE ${fixtures})
  target_include_directories(codegen_test PRIVATE ${folder})
  target_compile_definitions(codegen_test PRIVATE COMPILED_MODELS="${folder}" FIXTURES="${fixtures}")
endblock()
