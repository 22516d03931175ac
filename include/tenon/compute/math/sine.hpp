// Sines and cosines along an array, within 2e-7.
#pragma once

#include <numbers>
#include <tenon/compute/math/reduce.hpp>

namespace tenon::compute::inline TENON_ABI {

// y = sin(x), or cos(x), within 2e-7. `y` may be `x`.
template <bool Cosine>
struct SineRow {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index count) {
    const auto by_library = [](Lane<V> angle) {
      return Cosine ? std::cos(angle) : std::sin(angle);
    };
    if constexpr (OneLane<V>) {
      for (Index i = 0; i < count; ++i) y[i] = by_library(x[i]);
    } else {
      // An angle too large for this range reduction is stored unchanged, and handled afterwards.
      constexpr float largest = 30000;
      V left = 0;
      for_each_vector<V>(count, [&](Index i, auto access) {
        const V angle = access.load(x + i);
        const auto is_large = abs(angle) > largest;
        left = select(is_large, 1, left);
        access.store(select(is_large, angle, of_moderate(angle)), y + i);
      });
      if (detail::reduce_lanes<Plus>(left) == 0) return;
      for (Index i = 0; i < count; ++i) y[i] = std::fabs(y[i]) > largest ? by_library(y[i]) : y[i];
    }
  }

 private:
  template <class V>
  static V of_moderate(V x) {
    constexpr float shifter = detail::integer_shifter<V>;
    constexpr float offset = Cosine ? 0.5F : 0;
    const V shifted = fma(x, static_cast<float>(std::numbers::inv_pi), offset) + shifter;
    const V turns = shifted - shifter - offset;
    // Pi in four parts, the first three short enough to multiply by `turns` exactly.
    V r = fma(turns, -0x1.92p1F, x);
    r = fma(turns, -0x1.fbp-11F, r);
    r = fma(turns, -0x1.51p-21F, r);
    r = fma(turns, -1.2154201e-10F, r);
    const V sine = r * polynomial(r * r, 1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880,
                                  -1.0 / 39916800, 1.0 / 6227020800);
    // Each half turn flips the sign.
    return V::from_bits(clamp<V>(sine, -1, 1).bits() ^ (shifted.bits() << 31));
  }
};

}  // namespace tenon::compute::inline TENON_ABI
