#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace example {
using namespace tenon;

// y = x * sigmoid(alpha * x)
struct Silu {
  static constexpr auto schema = tenon::schema(
      "Silu", opsets(1, 1), domain("example"), input("X", "T", Arg::reusable), output("Y", "T"),
      constraint("T", types<float, double>), attribute<float>("alpha"), Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses =
      patterns(schema, "Mul(X, Sigmoid(X))", "Mul(X, Sigmoid(Mul(X, alpha)))");

  struct Function {
    explicit Function(const KernelInfo& info) : alpha{info.attribute("alpha", 1.0F)} {}
    auto operator()(auto x) const { return x * compute::sigmoid<Activations::fast>(x * alpha); }
    float alpha;
  };
  template <class T>
  using Kernel = ops::UnaryKernel<T, Function>;
};

}  // namespace example
