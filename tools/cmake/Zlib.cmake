# Defines tenon::zlib, if it is found. `need` is REQUIRED or QUIET.
function(_tenon_find_zlib need)
  find_package(ZLIB ${need})
  if(TARGET tenon::zlib OR NOT ZLIB_FOUND)
    return()
  endif()
  list(GET ZLIB_LIBRARIES -1 shared)
  string(REGEX REPLACE "\\.so$" ".a" archive "${shared}")
  if(NOT EXISTS "${archive}")
    set(archive ${shared})
  endif()
  # A packed program then needs no zlib installed.
  add_library(tenon::zlib INTERFACE IMPORTED GLOBAL)
  target_include_directories(tenon::zlib INTERFACE ${ZLIB_INCLUDE_DIRS})
  target_link_libraries(tenon::zlib INTERFACE
    $<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${archive},${shared}>)
endfunction()
