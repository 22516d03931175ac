# tenon::onnx. The messages are compiled from the installed onnx.proto for the lite runtime, under a
# private package name, so they are small and cannot clash with a host program's own onnx.

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  # Debian's protobuf has no CMake files. Its static library cannot go into a shared one, and the
  # choice is cached for the whole build, so a project that includes tenon makes it for itself.
  if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED Protobuf_USE_STATIC_LIBS)
    set(Protobuf_USE_STATIC_LIBS ON)
  endif()
  find_package(Protobuf REQUIRED MODULE)
endif()
find_file(TENON_ONNX_PROTO onnx/onnx.proto REQUIRED)

block()
  set(folder ${PROJECT_BINARY_DIR}/generated/tenon_onnx)
  set(additions ${PROJECT_SOURCE_DIR}/include/tenon/io/onnx_data.proto)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${TENON_ONNX_PROTO} ${additions})
  file(READ ${TENON_ONNX_PROTO} proto)
  file(READ ${additions} added)
  string(REGEX REPLACE "\noption optimize_for[^;]*;" "" proto "${proto}")
  string(REGEX REPLACE "\npackage onnx;" "\npackage tenon_onnx;\noption optimize_for = LITE_RUNTIME;"
         proto "${proto}")
  _tenon_generate(${folder}/tenon_onnx.proto "${proto}${added}")

  add_custom_command(
    OUTPUT ${folder}/tenon_onnx.pb.cc ${folder}/tenon_onnx.pb.h
    COMMAND protobuf::protoc --cpp_out=. tenon_onnx.proto
    DEPENDS ${folder}/tenon_onnx.proto
    WORKING_DIRECTORY ${folder})
  set_source_files_properties(${folder}/tenon_onnx.pb.cc PROPERTIES COMPILE_OPTIONS -w)

  _tenon_add_library(tenon_onnx)
  _tenon_add_unit(tenon_onnx ${folder}/onnx.cpp "#include <tenon/io/onnx.ipp>\n")
  target_sources(tenon_onnx PRIVATE ${folder}/tenon_onnx.pb.cc)
  target_include_directories(tenon_onnx SYSTEM PRIVATE ${folder})
  target_link_libraries(tenon_onnx PUBLIC tenon::headers PRIVATE protobuf::libprotobuf-lite)
  add_library(tenon::onnx ALIAS tenon_onnx)
endblock()
