#include <silu.hpp>
#include <tenon/testing/kernel_benchmark.hpp>

const bool registered = tenon::testing::benchmark_kernel<example::Silu>();
