# tenon::onnx. The messages are compiled from the installed onnx.proto for the lite runtime, under a
# private package name, so they are small and cannot clash with a host program's own onnx.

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
  target_link_libraries(tenon_onnx PUBLIC tenon::headers PRIVATE tenon::protobuf)
  add_library(tenon::onnx ALIAS tenon_onnx)
endblock()
