// Times MatMul with gemm.precision=bf16 against fp32, in turns, after checking the outputs.
// Usage: bench_precision [ISA]
#include <cstdio>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>
#include <tenon/testing/compare.hpp>

#include "timing.hpp"

namespace {

using namespace tenon;

Binding product(const Tensor& a, const Tensor& b, Precision precision, int threads,
                const char* isa) {
  GraphBuilder graph;
  graph.input({"a", a.type()}).initializer("b", b).node("MatMul", {"a", "b"}, {"y"}).output("y");
  Binding binding = SessionBuilder<Stock>{}
                        .set(options::gemm_precision, precision)
                        .set("cpu.isa", isa)
                        .threads(threads)
                        .build(graph.build())
                        .bind();
  binding.set_input("a", a).run();
  return binding;
}

void compare(Index rows, Index depth, Index columns, int threads, const char* isa) {
  const Tensor a = bench::noise({rows, depth});
  const Tensor b = bench::noise({depth, columns});
  Binding fp32 = product(a, b, Precision::fp32, threads, isa);
  Binding bf16 = product(a, b, Precision::bf16, threads, isa);
  const double error = testing::relative_l2_error(bf16.output("y"), fp32.output("y"));
  if (!(error < 5e-3)) fail("bf16 differs from fp32 by ", error);
  const auto times = bench::time_in_turns([&] { fp32.run(); }, [&] { bf16.run(); });
  std::printf("| %s | %d | %.1e | %.2f | %.2f | %.2f |\n",
              text(rows, "x", depth, "x", columns).c_str(), threads, error, times.baseline_ms,
              times.subject_ms, times.speed);
}

}  // namespace

int main(int argc, char** argv) try {
  const char* isa = argc > 1 ? argv[1] : "auto";
  std::puts("| Rows x depth x columns | Threads | Relative L2 error | fp32 ms | bf16 ms | Speed |");
  std::puts("|---|--:|--:|--:|--:|--:|");
  for (const int threads : {1, 2}) {
    compare(1, 4096, 4096, threads, isa);
    compare(8, 4096, 4096, threads, isa);
    compare(128, 768, 3072, threads, isa);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
