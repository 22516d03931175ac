# tenon::c_api is ONNX Runtime's C API without an engine; tenon_c_library adds the stock engine.
find_path(TENON_ORT_INCLUDE_DIR onnxruntime_c_api.h HINTS ENV onnxruntime_ROOT
  PATH_SUFFIXES include/onnxruntime/core/session onnxruntime/core/session include/onnxruntime onnxruntime include)
set(header ${TENON_ORT_INCLUDE_DIR}/onnxruntime_c_api.h)
set(recent "")
if(EXISTS ${header})
  file(STRINGS ${header} recent REGEX "^#define ORT_API_VERSION (2[4-9]|[3-9][0-9])")
endif()
if(NOT recent)
  message(STATUS "tenon: no C library without onnxruntime_c_api.h 1.24 or later; set onnxruntime_ROOT")
  return()
endif()

# Every entry of the header starts as a refusal that names it.
block()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -P -w -x c++ ${header}
    OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "struct OrtApi {[^}]*}" code "${code}")
  # An entry is the first pointer to a function in its declaration.
  string(REGEX REPLACE "[][\n]" " " code "${code}")
  list(FILTER code INCLUDE REGEX "\\(")
  list(TRANSFORM code REPLACE "__attribute__ *\\(\\([a-z_]*\\)\\)" "")
  list(TRANSFORM code REPLACE "^[^(]*\\( *\\* *([A-Za-z0-9_]+) *\\).*$"
    "refuse(api.\\1, [] { return \"tenon does not implement \\1\"@ })@")
  list(JOIN code "\n" code)
  string(REPLACE "@" ";" code "${code}")
  _tenon_generate(${CMAKE_CURRENT_BINARY_DIR}/generated/refusals.inc "${code}\n")
endblock()

_tenon_add_library(tenon_c_api)
add_library(tenon::c_api ALIAS tenon_c_api)
target_sources(tenon_c_api PRIVATE
  memory.cpp metadata.cpp options.cpp runs.cpp sessions.cpp strings.cpp table.cpp type_info.cpp values.cpp)
set_target_properties(tenon_c_api PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(tenon_c_api SYSTEM PRIVATE
  ${TENON_ORT_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(tenon_c_api PRIVATE TENON_LINKED_ISAS=0)
target_link_libraries(tenon_c_api PUBLIC tenon::runtime tenon::onnx tenon::plugins)

tenon_add_c_library(tenon_c_library ENGINE tenon::stock CLASS tenon::Stock HEADER tenon/stock.hpp)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(tenon_c_library PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
