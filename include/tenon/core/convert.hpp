#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <tenon/core/float16.hpp>
#include <type_traits>

namespace tenon {

// Either of the two 16-bit floats.
template <class T>
concept HalfFloat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// A functor that converts a number to `To` as ONNX's Cast does. ONNX does not define the result for
// a float outside an integer's range. For 8- and 16-bit integers and uint32, this keeps the low
// bits of a wider integer, as PyTorch and ONNX Runtime do. For other integers their result depends
// on the processor, and this saturates. NaN becomes zero.
template <class To>
struct ConvertTo {
  template <class From>
  To operator()(From value) const {
    if constexpr (std::is_same_v<From, To>) {
      return value;
    } else if constexpr (HalfFloat<From>) {
      return (*this)(static_cast<float>(value));
    } else if constexpr (HalfFloat<To>) {
      return To{round_to_odd(static_cast<double>(value))};
    } else if constexpr (std::is_same_v<To, bool>) {
      return value != From{};
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      return to_integer(value);
    } else {
      return static_cast<To>(value);
    }
  }

 private:
  static constexpr bool wraps = sizeof(To) < 4 || std::is_same_v<To, std::uint32_t>;

  template <class From>
  static To to_integer(From value) {
    if constexpr (wraps) {
      using Wide = std::conditional_t<sizeof(To) < 4, std::int32_t, std::int64_t>;
      const bool fits = std::fabs(value) < -static_cast<From>(std::numeric_limits<Wide>::min());
      return fits ? static_cast<To>(static_cast<Wide>(value)) : 0;
    } else {
      using Limits = std::numeric_limits<To>;
      if (std::is_signed_v<To> && std::fabs(value) < 0x1p31) return static_cast<To>(value);
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(Limits::min())) return Limits::min();
      return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
    }
  }

  // An inexact result gets an odd last bit, so that rounding it again cannot see a false tie.
  static float round_to_odd(double value) {
    const auto nearest = static_cast<float>(value);
    const auto bits = std::bit_cast<std::uint32_t>(nearest);
    if (nearest == value || std::isnan(value) || (bits & 1U) != 0) return nearest;
    return std::bit_cast<float>(std::fabs(nearest) > std::fabs(value) ? bits - 1 : bits + 1);
  }
};

}  // namespace tenon
