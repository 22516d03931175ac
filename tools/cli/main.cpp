#include <tenon/program.hpp>
#include <tenon/stock.hpp>

int main(int argc, char** argv) { return tenon::run_program<tenon::Stock>(argc, argv); }
