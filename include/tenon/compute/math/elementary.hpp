// Logarithms, inverse trigonometry and rounding, on any vector. `Scalar` uses the standard library.
// Each is within 3 ULP, and rounding is exact.
#pragma once

#include <cmath>
#include <numbers>
#include <tenon/compute/math/vector_math.hpp>

namespace tenon::compute::inline TENON_ABI {

// The natural logarithm, within 3 ULP.
template <class V>
V log(V x) {
  if constexpr (OneLane<V>) {
    return std::log(x.value);
  } else {
    // x is 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.
    const auto is_denormal = x < 0x1p-126F;
    const auto bits = select(is_denormal, x * 0x1p23F, x).bits() + (0x3f800000U - 0x3f3504f3U);
    const V n = V::from_integers(bits >> 23) - select(is_denormal, V{150}, V{127});
    const V f = V::from_bits((bits & 0x7fffffU) + 0x3f3504f3U) - 1;
    // log(1 + f) is 2 atanh(s), written as f plus a small correction for accuracy.
    const V s = f / (f + 2);
    const V z = s * s;
    const V small = s * fma(z, polynomial(z, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9), -f);
    const V result = fma(n, 0.693145751953125F, f + fma(n, 1.4286068203094173e-6F, small));
    return select(x > 0, select(x < INFINITY, result, x), select(x == 0, V{-INFINITY}, V{NAN}));
  }
}

// The arctangent, within 3 ULP.
template <class V>
V atan(V x) {
  if constexpr (OneLane<V>) {
    return std::atan(x.value);
  } else {
    // Reduce the argument to an angle from 0, 45 or 90 degrees.
    constexpr float root = std::numbers::sqrt2_v<float>;
    const V a = abs(x);
    const auto is_steep = a > root + 1;
    const auto is_middle = a > 0.5F;
    const V t = select(is_steep, -1, select(is_middle, a - 1, a)) /
                select(is_steep, a, select(is_middle, a + 1, 1));
    const V z = t * t;
    const V series = polynomial(z, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13,
                                -1.0 / 15, 1.0 / 17, -1.0 / 19, 1.0 / 21);
    const V eighths = select(is_steep, 2, select(is_middle, V{1}, V{0}));
    // Pi / 4 in two parts.
    return copy_sign(fma(eighths, 0.78539819F, t + fma(t * z, series, eighths * -2.1855695e-8F)),
                     x);
  }
}

// The arcsine, within 3 ULP.
template <class V>
V asin(V x) {
  if constexpr (OneLane<V>) {
    return std::asin(x.value);
  } else {
    return atan(x / sqrt((1 - x) * (1 + x)));
  }
}

// The arccosine, within 3 ULP.
template <class V>
V acos(V x) {
  if constexpr (OneLane<V>) {
    return std::acos(x.value);
  } else {
    return atan(sqrt((1 - x) / (1 + x))) * 2;
  }
}

// Rounds to the nearest integer, with ties to even.
template <class V>
V round(V x) {
  if constexpr (OneLane<V>) {
    return std::rint(x.value);
  } else {
    return select(abs(x) < 0x1p23F, copy_sign(abs(x) + 0x1p23F - 0x1p23F, x), x);
  }
}

template <class V>
V floor(V x) {
  const V nearest = round(x);
  return select(nearest > x, nearest - 1, nearest);
}

template <class V>
V ceil(V x) {
  return -floor(-x);
}

}  // namespace tenon::compute::inline TENON_ABI
