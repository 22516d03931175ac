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
    # Its static zip writer names the writers of every other format, which need further libraries.
    set_property(TARGET tenon::zip PROPERTY INTERFACE_LINK_OPTIONS $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>)
  endif()
  if(TARGET tenon::re2)
    set_property(TARGET tenon::re2 PROPERTY INTERFACE_COMPILE_DEFINITIONS TENON_HAS_RE2)
  endif()
endfunction()

# A program gets the static library, and so runs without it installed, if there is one and one of
# each further library that it calls.
function(_tenon_import_library name header library)
  find_path(TENON_${name}_INCLUDE_DIR ${header})
  find_library(TENON_${name}_LIBRARY ${library})
  if(TARGET tenon::${name} OR NOT TENON_${name}_INCLUDE_DIR OR NOT TENON_${name}_LIBRARY)
    return()
  endif()
  cmake_path(GET TENON_${name}_LIBRARY PARENT_PATH folder)
  set(archives ${library} ${ARGN})
  list(TRANSFORM archives REPLACE "^(.+)$" "${folder}/lib\\1.a")
  set(is_static $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  foreach(archive IN LISTS archives)
    if(NOT EXISTS ${archive})
      set(is_static 0)
    endif()
  endforeach()
  list(TRANSFORM archives REPLACE "^(.+)$" "$<${is_static}:\\1>")
  add_library(tenon::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(tenon::${name} INTERFACE ${TENON_${name}_INCLUDE_DIR})
  target_link_libraries(tenon::${name} INTERFACE
    ${archives} $<$<NOT:${is_static}>:${TENON_${name}_LIBRARY}>)
endfunction()
