// Activations that are linear above zero and exponential below.
#pragma once

#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct ExponentialLinear {
  template <class V>
  V operator()(V x) const {
    return select(x > 0, x * slope, (compute::exp(x / width) - 1) * depth * slope);
  }

  float depth;
  float slope = 1;
  float width = 1;
};

template <class T, class Op>
struct ExponentialKernel : UnaryKernel<T, ExponentialLinear> {
  explicit ExponentialKernel(const KernelInfo& info)
      : UnaryKernel<T, ExponentialLinear>{info, Op::function(info)} {}
};

}  // namespace detail

struct Elu : FloatFunction {
  static constexpr auto schema =
      unary_schema("Elu", opsets(6, newest_opset), float_types, attribute<float>("alpha"));

  static detail::ExponentialLinear function(const NodeView& node) {
    return {node.attribute("alpha", 1.0F)};
  }
  template <class T>
  using Kernel = detail::ExponentialKernel<T, Elu>;
};

struct Selu : FloatFunction {
  static constexpr auto schema = unary_schema("Selu", opsets(6, newest_opset), float_types,
                                              attribute<float>("alpha"), attribute<float>("gamma"));

  static detail::ExponentialLinear function(const NodeView& node) {
    return {node.attribute("alpha", 1.67326319F), node.attribute("gamma", 1.05070102F)};
  }
  template <class T>
  using Kernel = detail::ExponentialKernel<T, Selu>;
};

struct Celu : FloatFunction {
  static constexpr auto schema =
      unary_schema("Celu", opsets(12, newest_opset), float_types, attribute<float>("alpha"));

  static detail::ExponentialLinear function(const NodeView& node) {
    return {node.attribute("alpha", 1.0F), 1, node.attribute("alpha", 1.0F)};
  }
  template <class T>
  using Kernel = detail::ExponentialKernel<T, Celu>;
};

}  // namespace tenon::ops::inline TENON_ABI
