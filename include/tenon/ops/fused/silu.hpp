#pragma once

#include <tenon/ops/activation/smooth.hpp>

namespace tenon::ops::inline TENON_ABI {

struct FusedSilu {
  static constexpr auto schema =
      unary_schema("FusedSilu", opsets(1, 1), types<float>, domain(internal_domain));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses = patterns(schema, "Mul(X, Sigmoid(X))");

  template <class T, class Pinned>
  using Kernel = detail::OneActivationKernel<T, Pinned, compute::Silu>;
};

}  // namespace tenon::ops::inline TENON_ABI
