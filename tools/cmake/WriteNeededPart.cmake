# Run at build time, with the list of kernels that an engine's models need.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/OperatorList.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/EnginePart.cmake)
_tenon_read_operator_list(${OPERATORS})
_tenon_read_entries(entries ${NEEDED})
_tenon_write_part(${OUTPUT} ${SCOPE} needed "${PINS}" "${HEADERS}" ${entries})
