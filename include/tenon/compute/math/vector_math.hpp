// Maths for routines and functors, on any vector. `Scalar` uses the standard library.
#pragma once

#include <tenon/compute/simd/scalar.hpp>

namespace tenon::compute::inline TENON_ABI {

// c0 + c1 x + c2 x^2 + ...
template <class V, class... Rest>
V polynomial([[maybe_unused]] V x, double c0, Rest... rest) {
  const V constant = static_cast<Lane<V>>(c0);
  if constexpr (sizeof...(Rest) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, rest...), x, constant);
  }
}

// Limits x to [low, high]. NaN stays NaN. If `low` is above `high`, the result is `high`.
template <class V>
V clamp(V x, V low, V high) {
  return min(max(x, low), high);
}

namespace detail {

template <class V>
inline constexpr bool is_single = std::same_as<Lane<V>, float>;

// Adding this rounds a small number to an integer, and leaves that integer in the low bits.
template <class V>
inline constexpr Lane<V> integer_shifter = is_single<V> ? 0x1.8p23 : 0x1.8p52;

// 2^n, given n + integer_shifter, for n among the normal exponents.
template <class V>
V power_of_two(V shifted) {
  constexpr int mantissa_bits = std::numeric_limits<Lane<V>>::digits - 1;
  return V::from_bits((shifted.bits() << mantissa_bits) + V{1}.bits());
}

// e^x as mantissa * 2^n.
template <class V>
struct SplitExp {
  V mantissa;
  V shifted;  // n + integer_shifter
};

template <class V>
SplitExp<V> split_exp(V x) {
  using T = Lane<V>;
  const V shifted = fma(x, static_cast<T>(1.4426950408889634), integer_shifter<V>);
  const V n = shifted - integer_shifter<V>;
  // ln 2 in two parts, the first with so few bits that its product with n is exact.
  const V r =
      fma(n, static_cast<T>(-1.4286068203094173e-6), fma(n, static_cast<T>(-0.693145751953125), x));
  V tail;
  if constexpr (is_single<V>) {
    // Minimax on |r| <= ln(2) / 2, to 3e-9.
    tail = polynomial(r, 0.499999934484914, 0.1666652064327295, 0.041668387929867816,
                      0.008368715411738477, 0.0013814599861357011);
  } else {
    // Taylor, to 1e-11: a double here is only ever rounded to a float.
    tail = polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                      1.0 / 362880);
  }
  return {fma(r * r, tail, r) + 1, shifted};
}

}  // namespace detail

// e^x within 2 ULP, denormal results and overflow included.
template <class V>
V exp(V x) {
  if constexpr (OneLane<V>) {
    return std::exp(x.value);
  } else {
    static_assert(detail::is_single<V>, "double vectors have only exp_nonpositive");
    constexpr float shifter = detail::integer_shifter<V>;
    const auto [mantissa, shifted] = detail::split_exp(clamp<V>(x, -104.0F, 89.0F));
    // 2^n itself may be out of range, but its two halves are not.
    const V half = fma(shifted - shifter, 0.5F, shifter);
    return mantissa * detail::power_of_two(half) * detail::power_of_two(shifted - half + shifter);
  }
}

// A cheaper `exp` for x <= 0. A result near or below the least normal number becomes zero.
template <class V>
V exp_nonpositive(V x) {
  if constexpr (OneLane<V>) {
    return std::exp(x.value);
  } else {
    const auto vanishes = x < Lane<V>{detail::is_single<V> ? -86 : -700};
    const auto [mantissa, shifted] = detail::split_exp(select(vanishes, 0, x));
    return select(vanishes, 0, mantissa * detail::power_of_two(shifted));
  }
}

namespace detail {

// A still cheaper `exp` for x <= 0, with a relative error within 3e-7 + 2e-8 |x|. That is enough
// for softmax weights, of which the largest is one.
template <class V>
V quick_exp(V x) {
  if constexpr (OneLane<V>) {
    return std::exp(x.value);
  } else {
    constexpr float log2_e = 1.44269504F;
    // Adding the exponent bias leaves the exponent field of 2^n in the low bits.
    constexpr float shifter = detail::integer_shifter<V> + 127;
    const V shifted = fma(x, log2_e, shifter);
    const V fraction = fma(x, log2_e, shifter - shifted);
    // Minimax for 2^fraction on [-1/2, 1/2].
    const V mantissa = polynomial(fraction, 1, 0.6931469776, 0.2402224208, 0.05550733745,
                                  0.009671512813, 0.001326472721);
    return select(x < -86, 0, mantissa * V::from_bits(shifted.bits() << 23));
  }
}

}  // namespace detail

}  // namespace tenon::compute::inline TENON_ABI
