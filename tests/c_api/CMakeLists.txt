add_executable(c_api_client client.cpp)
target_include_directories(c_api_client SYSTEM PRIVATE ${TENON_ORT_INCLUDE_DIR})
target_link_libraries(c_api_client PRIVATE tenon_c_library doctest::doctest)
target_compile_options(c_api_client PRIVATE -O0)
# The tests choose its library with LD_LIBRARY_PATH, which overrides a RUNPATH but not an RPATH.
target_link_options(c_api_client PRIVATE LINKER:--enable-new-dtags)
if(NOT CMAKE_CXX_FLAGS MATCHES sanitize)
  target_compile_options(c_api_client PRIVATE -fsanitize=address)
  target_link_options(c_api_client PRIVATE -fsanitize=address)
endif()

tenon_add_c_library(small_library ENGINE pinned_engine CLASS FixedEngine)
