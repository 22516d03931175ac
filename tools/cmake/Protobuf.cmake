# Defines tenon::protobuf, the lite runtime, if it is found. `need` is REQUIRED or QUIET.
function(_tenon_find_protobuf need)
  find_package(Protobuf CONFIG QUIET)
  set(archive "")
  if(NOT Protobuf_FOUND)
    # Debian's protobuf has no CMake files.
    find_package(Protobuf MODULE ${need})
    string(REGEX REPLACE "\\.so$" ".a" archive "${Protobuf_LITE_LIBRARY}")
  endif()
  if(TARGET tenon::protobuf OR NOT TARGET protobuf::libprotobuf-lite)
    return()
  endif()
  add_library(tenon::protobuf INTERFACE IMPORTED GLOBAL)
  if(NOT EXISTS "${archive}")
    target_link_libraries(tenon::protobuf INTERFACE protobuf::libprotobuf-lite)
    return()
  endif()
  # An executable links the static library, and so runs without protobuf installed. A shared library
  # cannot hold that archive, and links the shared protobuf.
  target_include_directories(tenon::protobuf INTERFACE ${Protobuf_INCLUDE_DIRS})
  target_link_libraries(tenon::protobuf INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${archive},${Protobuf_LITE_LIBRARY}>)
endfunction()
