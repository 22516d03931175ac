// A user's file with a five-operator engine. docs/performance.md reports how long it takes to
// compile.
#include <cstdio>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/conv/conv.hpp>
#include <tenon/ops/conv/pool.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/ops/math/arithmetic.hpp>
#include <tenon/tenon.hpp>

int main() try {
  using namespace tenon;
  GraphBuilder graph;
  graph.input<float>("x", {1}).node("Relu", {"x"}, {"y"}).output("y");
  using Five = Engine<ops::Conv, ops::Relu, ops::MaxPool, ops::Add, ops::Gemm>;
  const Session session = SessionBuilder<Five>{}.build(graph.build());
  std::printf("%g\n", session.run({{"x", Tensor::of<float>({1}, {-1})}})[0].to_vector<float>()[0]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
