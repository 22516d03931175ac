#pragma once

#include <tenon/ops/activation/smooth.hpp>

namespace tenon::ops::inline TENON_ABI {

// Gelu, as models from before opset 20 spell it out.
struct FusedGelu {
  static constexpr auto schema = unary_schema("FusedGelu", opsets(1, 1), types<float>,
                                              domain(internal_domain), attribute<bool>("by_tanh"));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses = patterns(schema, R"(
      by_erf = Erf(Div(X, 1.4142136) | Mul(X, 0.70710678));
      cube = Pow(X, 3) | Mul(X, Mul(X, X));
      by_tanh = Tanh(Mul(Add(X, Mul(cube, 0.044715) | Mul(X, Mul(X, Mul(X, 0.044715)))), 0.79788456));
      gate = Add(by_erf | by_tanh, 1);
      Mul(Mul(X, gate), 0.5) | Mul(Mul(X, 0.5), gate) | Mul(X, Mul(gate, 0.5)))");

  template <class T, class Pinned>
  struct Kernel : detail::ActivationKernel<T, Pinned> {
    explicit Kernel(const KernelInfo& info) {
      if (info.attribute("by_tanh", false)) {
        this->template choose<compute::GeluTanh>(info);
      } else {
        this->template choose<compute::Gelu>(info);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
