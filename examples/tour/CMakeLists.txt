# tenon::stock has the compiled vector routines of every built-in operator.
add_executable(tour main.cpp)
target_link_libraries(tour PRIVATE tenon::stock)
