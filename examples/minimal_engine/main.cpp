// A two-layer network, built by hand and run on an engine of five operators. It needs no protobuf.
#include <cstdio>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/activation/softmax.hpp>
#include <tenon/ops/linear/gemm.hpp>
#include <tenon/ops/linear/matmul.hpp>
#include <tenon/ops/math/arithmetic.hpp>
#include <tenon/tenon.hpp>

namespace {

using namespace tenon;

Graph graph() {
  const Tensor w1 = Tensor::of<float>({2, 3}, {1, 0, -1, 0.5, -1, -1});
  const Tensor b1 = Tensor::of<float>({3}, {0.5, -1, 0});
  const Tensor w2 = Tensor::of<float>({3, 2}, {1, -1, 0.5, 0, -1, 1});
  const Tensor b2 = Tensor::of<float>({2}, {0.25, 0});

  GraphBuilder builder;
  builder.input<float>("x", {"batch", 2}).output("y");
  builder.initializer("w1", w1).initializer("b1", b1).initializer("w2", w2).initializer("b2", b2);
  builder.node("MatMul", {"x", "w1"}, {"product"}).node("Add", {"product", "b1"}, {"sum"});
  builder.node("Relu", {"sum"}, {"hidden"}).node("Gemm", {"hidden", "w2", "b2"}, {"scores"});
  builder.node("Softmax", {"scores"}, {"y"}, {{"axis", 1}});
  return builder.build();
}

}  // namespace

int main() try {
  using Mine = Engine<ops::MatMul, ops::Add, ops::Relu, ops::Gemm, ops::Softmax>::only<float>;
  const Session session = SessionBuilder<Mine>{}
                              .set(options::activations, Activations::exact)
                              .threads(1)
                              .build(graph());

  const std::array<float, 2> x{1, -2};
  std::array<float, 2> y{};
  Binding binding = session.bind();
  binding.set_input("x", view(x, {1, 2})).set_output("y", view(y, {1, 2}));
  binding.run();
  std::printf("engine: %.4f %.4f\n", y[0], y[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
