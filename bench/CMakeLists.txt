add_executable(bench_precision precision.cpp)
target_link_libraries(bench_precision PRIVATE tenon::stock)
