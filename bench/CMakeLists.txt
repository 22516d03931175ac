add_executable(bench_precision precision.cpp)
target_link_libraries(bench_precision PRIVATE tenon::stock)

add_executable(bench_five_operators five_operators.cpp)
target_link_libraries(bench_five_operators PRIVATE tenon::stock)
