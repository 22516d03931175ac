// A microbenchmark of every built-in kernel. A new line in ops/operators.txt adds its own.
#include <tenon/ops/all.hpp>
#include <tenon/stock.hpp>
#include <tenon/testing/kernel_benchmark.hpp>

const bool registered = tenon::testing::benchmark_kernel<tenon::ops::All, tenon::Stock>();
