#pragma once

#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/compute/simd/peak.hpp>

namespace tenon::compute::inline TENON_ABI::detail {
struct MultiplyAdds {
  // As many sums as a product's tile has: enough to hide the latency, and few enough for registers.
  template <class V>
  static void run(Index rounds, float* values, double* operations) {
    if constexpr (!OneLane<V>) {
      constexpr int chains = V::Set::tile.rows * V::Set::tile.vectors;
      const V factor = values[0];
      const V term = values[1];
      V sums[chains];
#pragma GCC unroll 32
      for (int i = 0; i < chains; ++i) sums[i] = values[2] + static_cast<float>(i);
      for (Index round = 0; round < rounds; ++round) {
#pragma GCC unroll 32
        for (V& sum : sums) sum = fma(sum, factor, term);
      }
      V total = 0;
#pragma GCC unroll 32
      for (const V sum : sums) total = total + sum;
      total.store_first(values, 1);
      *operations = 2.0 * static_cast<double>(chains * V::lanes * rounds);
    }
  }
};

TENON_DEFINE double run_multiply_adds(const Cpu& cpu, Index rounds) {
  std::array<float, 3> values{0.5F, 1, 0};
  double operations = 0;
  resolve<MultiplyAdds>(cpu)(rounds, values.data(), &operations);
  return operations;
}

}  // namespace tenon::compute::inline TENON_ABI::detail
