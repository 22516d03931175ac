# Defines tenon::re2 and tenon::zip, each if it is found. Only some operators and .npz files
# need them.
function(_tenon_find_optional_libraries)
  # Newer releases have CMake files, which bring Abseil.
  find_package(re2 CONFIG QUIET GLOBAL)
  if(TARGET re2::re2 AND NOT TARGET tenon::re2)
    add_library(tenon::re2 INTERFACE IMPORTED GLOBAL)
    target_link_libraries(tenon::re2 INTERFACE re2::re2)
  endif()
  _tenon_import_library(re2 re2/re2.h re2)
  _tenon_import_library(zip archive.h archive z lzma bz2 zstd nettle)
  if(TARGET tenon::zip)
    # libarchive's static zip writer refers to the writers of every other format. Those need further
    # libraries, unless the linker drops them.
    set_property(TARGET tenon::zip PROPERTY INTERFACE_LINK_OPTIONS $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>)
  endif()
  if(TARGET tenon::re2)
    set_property(TARGET tenon::re2 PROPERTY INTERFACE_COMPILE_DEFINITIONS TENON_HAS_RE2)
  endif()
endfunction()

# Defines tenon::<name> if the library is found. Further arguments are the libraries that it calls.
# On Linux, an executable links them all statically if each has an archive, and so runs without them
# installed. Other systems' archives have other dependencies.
function(_tenon_import_library name header library)
  # macOS has libarchive without its headers, and Homebrew keeps its own copy off the search path.
  set(kegs "")
  if(APPLE AND NOT CMAKE_CROSSCOMPILING)
    set(kegs /opt/homebrew/opt/lib${library} /usr/local/opt/lib${library})
  endif()
  list(TRANSFORM kegs APPEND /include OUTPUT_VARIABLE include_hints)
  list(TRANSFORM kegs APPEND /lib OUTPUT_VARIABLE library_hints)
  find_path(TENON_${name}_INCLUDE_DIR ${header} HINTS ${include_hints})
  find_library(TENON_${name}_LIBRARY ${library} HINTS ${library_hints})
  if(TARGET tenon::${name} OR NOT TENON_${name}_INCLUDE_DIR OR NOT TENON_${name}_LIBRARY)
    return()
  endif()
  cmake_path(GET TENON_${name}_LIBRARY PARENT_PATH folder)
  set(archives ${library} ${ARGN})
  list(TRANSFORM archives REPLACE "^(.+)$" "${folder}/lib\\1.a")
  set(is_static $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  foreach(archive IN LISTS archives)
    if(NOT EXISTS ${archive} OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
      set(is_static 0)
    endif()
  endforeach()
  list(TRANSFORM archives REPLACE "^(.+)$" "$<${is_static}:\\1>")
  add_library(tenon::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(tenon::${name} INTERFACE ${TENON_${name}_INCLUDE_DIR})
  target_link_libraries(tenon::${name} INTERFACE
    ${archives} $<$<NOT:${is_static}>:${TENON_${name}_LIBRARY}>)
endfunction()
