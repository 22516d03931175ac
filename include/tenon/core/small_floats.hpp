// The floats of eight, six and four bits, to and from their codes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <tenon/core/data_type.hpp>

namespace tenon {

// What happens to a number that a small float cannot hold.
struct Narrowing {
  enum class Rounding : std::uint8_t { up, down, nearest };

  bool saturates = true;             // gives the largest finite number in place of infinity or NaN
  Rounding rounding = Rounding::up;  // for float8e8m0 alone
};

namespace detail {

struct SmallFloat {
  unsigned sign;
  int mantissa_bits;
  int bias;
  unsigned largest;   // the code of the largest finite number
  unsigned nan;       // equal to `sign` in the formats that have no negative zero
  unsigned overflow;  // infinity, or else NaN

  static constexpr SmallFloat of(ElementType type) {
    switch (type) {
      case ElementType::float8e4m3fn: return {0x80, 3, 7, 0x7e, 0x7f, 0x7f};
      case ElementType::float8e4m3fnuz: return {0x80, 3, 8, 0x7f, 0x80, 0x80};
      case ElementType::float8e5m2: return {0x80, 2, 15, 0x7b, 0x7e, 0x7c};
      case ElementType::float8e5m2fnuz: return {0x80, 2, 16, 0x7f, 0x80, 0x80};
      // These have only finite numbers.
      case ElementType::float6e2m3: return {0x20, 3, 1, 0x1f, 0, 0x1f};
      case ElementType::float6e3m2: return {0x20, 2, 3, 0x1f, 0, 0x1f};
      default: return {0x8, 1, 1, 0x7, 0, 0x7};
    }
  }

  double decode(unsigned code) const {
    const unsigned magnitude = code & (sign - 1);
    const double direction = (code & sign) != 0 ? -1 : 1;
    if (code == sign && nan == sign) return std::numeric_limits<double>::quiet_NaN();
    if (magnitude > largest)
      return direction * (magnitude == overflow && overflow != nan ? HUGE_VAL : std::nan(""));
    const int exponent = std::max(static_cast<int>(magnitude >> mantissa_bits), 1);
    return direction * std::ldexp(magnitude - ((exponent - 1) << mantissa_bits),
                                  exponent - bias - mantissa_bits);
  }

  // Rounds to nearest, ties to even.
  unsigned encode(double value, bool saturates) const {
    const unsigned negative = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return nan | negative;
    const double magnitude = std::min(std::fabs(value), 1e9);
    const int exponent = magnitude == 0 ? 1 - bias : std::max(std::ilogb(magnitude), 1 - bias);
    // A mantissa that rounds up to the next power of two carries into the exponent.
    const unsigned code =
        ((exponent + bias - 1) << mantissa_bits) +
        static_cast<unsigned>(std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent)));
    if (code > largest) return (saturates ? largest : overflow) | negative;
    return code == 0 && nan == sign ? 0 : code | negative;
  }
};

// float8e8m0 is a power of two, with no sign and no zero.
inline double decode_power_of_two(unsigned code) {
  return code == 0xff ? std::nan("") : std::ldexp(1.0, static_cast<int>(code) - 127);
}

inline unsigned encode_power_of_two(double value, Narrowing narrowing) {
  using enum Narrowing::Rounding;
  if (std::isnan(value)) return 0xff;
  int exponent = 0;
  const double fraction = std::frexp(std::clamp(std::fabs(value), 1e-50, 1e50), &exponent);
  const bool rises =
      narrowing.rounding == up ? fraction > 0.5 : narrowing.rounding == nearest && fraction >= 0.75;
  const int code = exponent + 126 + (rises ? 1 : 0);
  const int kept = std::clamp(code, 0, 0xfe);
  return kept == code || narrowing.saturates ? kept : 0xff;
}

}  // namespace detail

}  // namespace tenon
