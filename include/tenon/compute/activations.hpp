// Activations on any vector, in two accuracies. Each has one formula: `fast` evaluates it in float,
// and `exact` on double vectors, rounding once.
//
//              exact   fast
//   sigmoid    1 ULP   2e-7 absolute, and never outside [0, 1]
//   tanh       1 ULP   3e-7 absolute, and never outside [-1, 1]
//   erf        1 ULP   3e-7 absolute, and never outside [-1, 1]
//   gelu       1 ULP   3e-7 * max(1, |x|), in both forms
//   softplus   1 ULP   3e-7 * max(1, |x|)
//
// In both, NaN gives NaN, an infinity gives the limit, and tanh, erf and gelu keep a zero's sign.
#pragma once

#include <tenon/compute/math/vector_math.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/options.hpp>

namespace tenon::compute::inline TENON_ABI {
namespace detail {

template <Activations Mode, class V, class Formula>
V evaluate(V x, const Formula& formula) {
  if constexpr (Mode == Activations::exact && !OneLane<V>) {
    return x.in_double(formula);
  } else {
    return formula(x);
  }
}

// Never forms e^|x|, so the small results for negative x keep their relative accuracy.
template <class V>
V sigmoid_formula(V x) {
  const V e = exp_nonpositive(-abs(x));
  return select(x < 0, e, 1) / (e + 1);
}

// Below this, 1 - e^-x loses too many digits, and a Taylor series takes over.
template <class V>
inline constexpr Lane<V> series_limit = is_single<V> ? 1.0 / 8 : 1.0 / 32;

template <class V>
V tanh_formula(V x) {
  if constexpr (OneLane<V>) {
    // std::tanh is several times slower. For |x| <= 1, use ten steps of Lambert's fraction.
    const V z = x * x;
    if (z > 1) return std::copysign(1 - 2 / (std::exp(2 * std::fabs(x.value)) + 1), x.value);
    const V rest = polynomial(z, -218243025, -16081065, -289575, -1430, -1) /
                   polynomial(z, 654729075, 310134825, 18918900, 315315, 1485, 1);
    return std::copysign(fma(x * z, rest, x).value, x.value);
  } else {
    const V a = abs(x);
    const V e = exp_nonpositive(a * -2);
    const V series = a * polynomial(a * a, 1, -1.0 / 3, 2.0 / 15, -17.0 / 315);
    return copy_sign(select(a < series_limit<V>, series, (1 - e) / (1 + e)), x);
  }
}

// For a >= 0.
template <class V>
V erfc_formula(V a) {
  if constexpr (OneLane<V>) {
    return std::erfc(a.value);
  } else if constexpr (is_single<V>) {
    // Minimax for log(erfc(a)) / a on [0, 4], to 8e-8 in erfc.
    const V b = min(a, 4);
    const V slope = polynomial(b, -1.128383813953445, -0.6365369025212954, -0.10325378602054663,
                               0.020415009220906166, -0.001595872101045163, -0.0003198990673674673,
                               6.94610541519962e-05);
    return select(a > 4, 0, exp_nonpositive(b * slope));
  } else {
    // Minimax for log(erfc(a) / t) + a^2 on [0, 11], to 2e-10. Past 11 no float can tell it from 0.
    const V b = min(a, 11);
    const V t = 2 / (b + 2);
    const V rest =
        polynomial(t - 0.5, -0.6717940839704404, 1.3452864435678207, 0.18937317920318308,
                   -0.37516403023264516, -0.1579590234164515, 0.2823489562995677, 0.112464377238699,
                   -0.29900783091350897, -0.03655486420986036, 0.3287980496553893,
                   -0.09111953148044613, -0.2546135139906143, 0.18335274822743813);
    return select(a > 11, 0, t * exp_nonpositive(rest - b * b));
  }
}

template <class V>
V erf_formula(V x) {
  if constexpr (OneLane<V>) {
    return std::erf(x.value);
  } else {
    constexpr double slope = 1.1283791670955126;  // 2 / sqrt(pi)
    const V a = abs(x);
    const V series = a * polynomial(a * a, slope, -slope / 3, slope / 10, -slope / 42);
    return copy_sign(select(a < series_limit<V>, series, 1 - erfc_formula(a)), x);
  }
}

// x * gate. The gate is zero long before x = -100, so clamping x there changes nothing, except that
// minus infinity times zero does not become NaN.
template <class V>
V gated(V x, V gate) {
  return max(x, -100) * gate;
}

// The normal distribution's tail, as a quartic around each multiple of 11/30, to 8e-8. Each row
// holds one power's coefficients, which one permutation of 16 lanes looks up.
inline constexpr float normal_tail[5][16]{
    {5.e-1F, 3.5693383e-1F, 2.3167758e-1F, 1.3566606e-1F, 7.123338e-2F, 3.3376507e-2F,
     1.39034465e-2F, 5.134063e-3F, 1.6767184e-3F, 4.8342437e-4F, 1.2286656e-4F, 2.7495686e-5F,
     5.41258e-6F, 9.365052e-7F, 1.4233045e-7F, 0},
    {-1.4627855e-1F, -1.3676798e-1F, -1.1179038e-1F, -7.987978e-2F, -4.9897682e-2F, -2.7247896e-2F,
     -1.3007453e-2F, -5.4281903e-3F, -1.98024e-3F, -6.315041e-4F, -1.7604565e-4F, -4.2900232e-5F,
     -9.138458e-6F, -1.7016029e-6F, -2.769541e-7F, 0},
    {-5.590393e-6F, 9.193687e-3F, 1.5029337e-2F, 1.6108835e-2F, 1.3416769e-2F, 9.158281e-3F,
     5.24639e-3F, 2.5543498e-3F, 1.0650029e-3F, 3.8210666e-4F, 1.18365024e-4F, 3.1731754e-5F,
     7.374858e-6F, 1.4879067e-6F, 2.6085837e-7F, 0},
    {3.311362e-3F, 2.6384254e-3F, 1.1574846e-3F, -3.6542374e-4F, -1.274656e-3F, -1.4340397e-3F,
     -1.1175915e-3F, -6.8140234e-4F, -3.3981056e-4F, -1.4164239e-4F, -4.996152e-5F, -1.5029369e-5F,
     -3.876029e-6F, -8.601847e-7F, -1.6472077e-7F, 0},
    {-8.0077014e-5F, -2.928129e-4F, -4.1181262e-4F, -3.21737e-4F, -1.280724e-4F, 3.5796602e-5F,
     1.0716791e-4F, 1.0231332e-4F, 6.693076e-5F, 3.3955475e-5F, 1.3988709e-5F, 4.7878875e-6F,
     1.3796102e-6F, 3.3751502e-7F, 7.051366e-8F, 0}};

template <class V>
V gelu_formula(V x) {
  using T = Lane<V>;
  if constexpr (is_single<V> && V::lanes == 16) {
    const V a = min(abs(x), 5.5F);
    const V shifted = fma(a, 30.0F / 11, integer_shifter<V>);
    const V offset = fma(a, 30.0F / 11, integer_shifter<V> - shifted);
    V tail = V::load(normal_tail[4]).permuted(shifted.bits());
#pragma GCC unroll 4
    for (int power = 3; power >= 0; --power)
      tail = fma(tail, offset, V::load(normal_tail[power]).permuted(shifted.bits()));
    return copy_sign(fma(-a, tail, max(x, 0)), x);
  } else if constexpr (is_single<V> && !OneLane<V>) {
    // Minimax for the logarithm of the normal distribution's tail on [0, 6], to 7e-8 in the result.
    const V a = abs(x);
    const V tail =
        quick_exp(polynomial(a, -0.6931471806, -0.7979052128, -0.31814562, -0.03681018907,
                             0.00545498702, -0.0004856919446, 1.714586487e-05));
    return copy_sign(max(x, 0) - select(a > 6, 0, a * tail), x);
  } else {
    const V tail = erfc_formula(abs(x) * static_cast<T>(0.7071067811865476)) * T{0.5};
    return gated(x, select(x < 0, tail, 1 - tail));
  }
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
template <class V>
V gelu_tanh_formula(V x) {
  constexpr double scale = 1.5957691216057308;  // 2 * sqrt(2 / pi)
  return gated(x, sigmoid_formula(x * polynomial(x * x, scale, scale * 0.044715)));
}

template <class V>
V softplus_formula(V x) {
  const V e = exp_nonpositive(-abs(x));
  if constexpr (OneLane<V>) {
    return max(x, 0) + std::log1p(e.value);
  } else {
    // log(1 + e) is 2 atanh(s), and s is at most 1/3.
    const V s = e / (e + 2);
    const V q = s * s;
    const V series = is_single<V>
                         ? polynomial(q, 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13)
                         : polynomial(q, 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13,
                                      2.0 / 15, 2.0 / 17, 2.0 / 19);
    return fma(s, series, max(x, 0));
  }
}

}  // namespace detail

// 1 / (1 + e^-x).
template <Activations Mode, class V>
V sigmoid(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::sigmoid_formula(v); });
}

// The hyperbolic tangent.
template <Activations Mode, class V>
V tanh(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::tanh_formula(v); });
}

// The error function.
template <Activations Mode, class V>
V erf(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::erf_formula(v); });
}

// x times the standard normal CDF of x.
template <Activations Mode, class V>
V gelu(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::gelu_formula(v); });
}

// The tanh approximation of `gelu`.
template <Activations Mode, class V>
V gelu_tanh(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::gelu_tanh_formula(v); });
}

// log(1 + e^x).
template <Activations Mode, class V>
V softplus(V x) {
  return detail::evaluate<Mode>(x, [](auto v) { return detail::softplus_formula(v); });
}

// `gelu` as a functor. Operators and epilogues share this and the functors that follow.
template <Activations Mode>
struct Gelu {
  auto operator()(auto x) const { return gelu<Mode>(x); }
};

// `gelu_tanh` as a functor.
template <Activations Mode>
struct GeluTanh {
  auto operator()(auto x) const { return gelu_tanh<Mode>(x); }
};

// x * sigmoid(x).
template <Activations Mode>
struct Silu {
  template <class V>
  V operator()(V x) const {
    if constexpr (Mode == Activations::fast && !OneLane<V>) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
      // VREDUCEPS extracts the fraction, and VSCALEFPS scales by any integer part.
      const auto power = __builtin_bit_cast(__m512, x * -1.44269504F);
      const V fraction = __builtin_bit_cast(V, _mm512_reduce_ps(power, _MM_FROUND_TO_NEG_INF));
      // Minimax for 2^fraction on [0, 1].
      const V mantissa = polynomial(fraction, 1, 0.6931513118, 0.2401644502, 0.0557999131,
                                    0.0090170303, 0.0018671301);
      return x / (__builtin_bit_cast(V, _mm512_maskz_scalef_ps(
                                            0xffff, __builtin_bit_cast(__m512, mantissa), power)) +
                  1);
#else
      const V e = detail::quick_exp(-abs(x));
      return select(x < 0, x * e, x) / (e + 1);
#endif
    } else {
      return x * sigmoid<Mode>(x);
    }
  }
};

// x * clamp(x / 6 + 1 / 2, 0, 1).
struct HardSwish {
  template <class V>
  V operator()(V x) const {
    return x * clamp<V>(fma(x, Lane<V>{1} / 6, 0.5F), 0, 1);
  }
};

// x * slope for negative x, and x otherwise.
struct LeakyRelu {
  float slope;

  auto operator()(auto x) const { return select(x < 0, x * slope, x); }
};

}  // namespace tenon::compute::inline TENON_ABI
