# tenon::cli is the whole program but for its engine, so any engine can be given a command line.
_tenon_add_library(tenon_cli)
target_sources(tenon_cli PRIVATE
  arguments.cpp bench.cpp catalog.cpp compile.cpp diff.cpp explain.cpp input_files.cpp input_folder.cpp
  inputs.cpp inspect.cpp model_file.cpp optimize.cpp pack.cpp profile.cpp program.cpp run.cpp setup.cpp test.cpp tracers.cpp)
# Files that share their heavy headers are compiled together.
set_target_properties(tenon_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(compile.cpp optimize.cpp pack.cpp model_file.cpp program.cpp
  PROPERTIES UNITY_GROUP models)
set_source_files_properties(bench.cpp catalog.cpp diff.cpp explain.cpp input_files.cpp input_folder.cpp inputs.cpp
  inspect.cpp profile.cpp run.cpp setup.cpp test.cpp tracers.cpp PROPERTIES UNITY_GROUP sessions)
target_compile_definitions(tenon_cli PRIVATE TENON_LINKED_ISAS=0)
target_link_libraries(tenon_cli PUBLIC tenon::runtime tenon::onnx tenon::plugins PRIVATE tenon::zip
  "$<BUILD_INTERFACE:CLI11::CLI11;fmt::fmt-header-only;nlohmann_json::nlohmann_json>")
add_library(tenon::cli ALIAS tenon_cli)
if(WIN32)
  # With this manifest, a program's arguments and narrow paths are in UTF-8.
  target_sources(tenon_cli INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/windows/utf8.rc> $<INSTALL_INTERFACE:share/tenon/utf8.rc>)
  if(TENON_INSTALL)
    install(DIRECTORY windows/ DESTINATION share/tenon)
  endif()
endif()

add_executable(tenon_program EXCLUDE_FROM_ALL main.cpp)
set_target_properties(tenon_program PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_program PRIVATE tenon::cli tenon::stock)
add_executable(tenon::program ALIAS tenon_program)
if(PROJECT_IS_TOP_LEVEL)
  add_custom_target(tenon ALL)
  add_dependencies(tenon tenon_program)
endif()
