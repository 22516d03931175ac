// Measures and scales a panel of weights for `Fip`.
//
// For any level t, |b| >= t - max(t - |b|, 0). So by Cauchy and Schwarz,
//
//   mean(|a| |b|) >= t mean(|a|) - rms(a) rms(max(t - |b|, 0)).
//
// With a's density, mean(|a|) / rms(a), that bounds the terms of a sum from below without forming
// them.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// Rows and columns are scaled to about this root mean square. It is small enough that the scaled
// weights cannot overflow the sum for a plain row, which is not scaled.
inline constexpr float fip_size = 0x1p-12F;
// In each six steps of the depth, the first two form a pair with additions, and the last two a pair
// with subtractions. The corrections then tend to cancel for a row whose values share a sign.
inline constexpr Index fip_period = 6;

// The power of two that is nearest to a positive number, and its inverse. Both are normal.
template <class V>
V nearest_power(V x) {
  return V::from_bits((min(max(x, 0x1p-126F), 0x1p126F) * 1.4142135F).bits() & 0x7f800000U);
}
template <class V>
V inverse_of_power(V power) {
  return V::from_bits(0x7f000000U - power.bits());
}

struct FipPanel {
  float* weights;  // [depth][width]
  Index width;
  Index depth;
  float* factors;
};

// Finds each column's divisor. It is zero for a column that is zero or nearly so, and NaN for one
// that is not finite or is very large.
struct FindFipFactors {
  template <class V>
  static void run(const FipPanel* panel) {
    if constexpr (!OneLane<V>) {
      const auto [weights, width, depth, factors] = *panel;
      for (Index column = 0; column < width; column += V::lanes) {
        V peak = 0;
        for (Index k = 0; k < depth; ++k)
          peak = max(peak, abs(V::load(weights + k * width + column)));
        const V unit = nearest_power(peak);
        V squares = 0;
        for (Index k = 0; k < depth; ++k) {
          const V weight = V::load(weights + k * width + column) * inverse_of_power(unit);
          squares = fma(weight, weight, squares);
        }
        const V factor = sqrt(squares / static_cast<float>(depth)) / fip_size * unit;
        select(factor < 0x1p-126F, 0, select(factor < 0x1p22F, nearest_power(factor), NAN))
            .store(factors + column);
      }
    }
  }
};

// For one part of the depth, finds each column's correction, and the min density that a row needs
// to take the fast path with that column.
struct MeasureFipColumns {
  template <class V>
  static void run(const FipPanel* panel, float* densities, float* corrections) {
    if constexpr (!OneLane<V>) {
      // A sum's error is about 2e-8 of the mean of the two squared norms. If the terms' magnitudes
      // add up to this share of that mean, the error is within 5e-6 of their total, even for a row
      // that meets the column's smallest weights.
      constexpr float least_share = 1.0F / 256;
      constexpr int levels = 4;
      constexpr float level[levels]{1.0F / 64, 1.0F / 16, 1.0F / 4, 1};
      const auto [weights, width, depth, factors] = *panel;
      for (Index column = 0; column < width; column += V::lanes) {
        const V factor = V::load(factors + column);
        const V scale = select(factor > 0, inverse_of_power(factor), 0);
        const auto at = [&, from = weights + column, step = width](Index k) {
          return V::load(from + k * step) * scale;
        };
        V squares = 0;
        V shortfalls[levels]{0, 0, 0, 0};
        for (Index k = 0; k < depth; ++k) {
          const V size = abs(at(k)) * (1 / fip_size);
          squares = fma(size, size, squares);
#pragma GCC unroll 4
          for (int i = 0; i < levels; ++i) {
            const V shortfall = max(level[i] - size, 0);
            shortfalls[i] = fma(shortfall, shortfall, shortfalls[i]);
          }
        }
        const V count = static_cast<float>(depth);
        const V wanted = (squares / count + 1) * (least_share / 2);
        V density = 2;
        for (int i = 0; i < levels; ++i)
          density = min(density, (wanted + sqrt(shortfalls[i] / count)) / level[i]);
        select(factor > 0, density, 0).store(densities + column);

        V correction = 0;
        for (Index k = 0; k + fip_period <= depth; k += fip_period)
          correction = correction + fma(at(k), at(k + 1), -at(k + 4) * at(k + 5));
        correction.store(corrections + column);
      }
    }
  }
};

struct ScaleFipPanel {
  template <class V>
  static void run(const FipPanel* panel) {
    if constexpr (!OneLane<V>) {
      const auto [weights, width, depth, factors] = *panel;
      for (Index k = 0; k < depth; ++k) {
        for (Index column = 0; column < width; column += V::lanes) {
          const V factor = V::load(factors + column);
          float* weight = weights + k * width + column;
          (V::load(weight) * select(factor > 0, inverse_of_power(factor), 1)).store(weight);
        }
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
