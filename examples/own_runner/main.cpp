#include <digits_runner_engine.hpp>
#include <tenon/program.hpp>

int main(int argc, char** argv) { return tenon::run_program<DigitsOnly>(argc, argv); }
