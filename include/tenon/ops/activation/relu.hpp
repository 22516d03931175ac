#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Relu {
  static constexpr auto schema =
      unary_schema("Relu", opsets(6, newest_opset), float_types | signed_types);

  static std::optional<ClampLimits> clamp(const GraphEditor& /*graph*/, const Node& /*node*/) {
    return {{.low = 0}};
  }
  static constexpr auto rules = graph_rules(schema, {.clamp = clamp});

  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(native_float_types | signed_types);

  struct Function {
    auto operator()(auto x) const { return max(x, 0); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct LeakyRelu : FloatFunction {
  static constexpr auto schema =
      unary_schema("LeakyRelu", opsets(6, newest_opset), float_types, attribute<float>("alpha"));

  struct Function {
    explicit Function(const KernelInfo& info) : alpha{info.attribute("alpha", 0.01F)} {}
    auto operator()(auto x) const { return select(x < 0, x * alpha, x); }
    float alpha;
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
