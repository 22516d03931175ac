// Stand-ins for the sigmoid that need no exponential.
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct HardSigmoid : FloatFunction {
  static constexpr auto schema = unary_schema("HardSigmoid", opsets(6, newest_opset), float_types,
                                              attribute<float>("alpha"), attribute<float>("beta"));

  struct Function {
    explicit Function(const KernelInfo& info)
        : alpha{info.attribute("alpha", 0.2F)}, beta{info.attribute("beta", 0.5F)} {}
    auto operator()(auto x) const { return min(max(fma(x, alpha, beta), 0), 1); }
    float alpha;
    float beta;
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct HardSwish : FloatFunction {
  static constexpr auto schema = unary_schema("HardSwish", opsets(14, newest_opset), float_types);

  template <class T>
  using Kernel = UnaryKernel<T, compute::HardSwish>;
};

struct Softsign : FloatFunction {
  static constexpr auto schema = unary_schema("Softsign", opsets(1, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return x / (abs(x) + 1); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
