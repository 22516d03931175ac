# The checkout as a subdirectory, on a machine with no protobuf. `source` is the checkout.
cmake_minimum_required(VERSION 3.25)
project(headers_only CXX)

add_subdirectory(${source} tenon)
add_executable(app ${source}/examples/direct_calls/main.cpp)
target_link_libraries(app PRIVATE tenon::headers)
add_executable(high_rank high_rank.cpp)
target_link_libraries(high_rank PRIVATE tenon::headers)

enable_testing()
