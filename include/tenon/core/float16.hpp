// The two 16-bit floats. They are for storage only: convert them to float for arithmetic.
#pragma once

#include <bit>
#include <cstdint>

namespace tenon {

// IEEE binary16. Narrowing rounds to nearest, ties to even.
struct Float16 {
  std::uint16_t bits = 0;

  Float16() = default;
  explicit constexpr Float16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    std::uint32_t narrow = 0;
    if (magnitude > 0x7f800000U) {
      narrow = 0x7e00U;
    } else if (magnitude >= 0x47800000U) {
      narrow = 0x7c00U;
    } else if (magnitude < 0x38800000U) {
      // Floats next to 0.5 are spaced like binary16's subnormals, so the addition does the
      // rounding.
      narrow = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else {
      narrow = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(((wide >> 16) & 0x8000U) | narrow);
  }

  explicit constexpr operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    float value = 0;
    if (magnitude < 0x400U) {
      value = static_cast<float>(magnitude) * 0x1p-24F;
    } else {
      const std::uint32_t exponent_shift = magnitude < 0x7c00U ? 0x38000000U : 0x70000000U;
      value = std::bit_cast<float>((magnitude << 13) + exponent_shift);
    }
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

// bfloat16: the upper 16 bits of a float. Narrowing rounds to nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit constexpr BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    const std::uint32_t rounded = is_nan ? wide | 0x400000U : wide + 0x7fffU + ((wide >> 16) & 1U);
    bits = static_cast<std::uint16_t>(rounded >> 16);
  }

  explicit constexpr operator float() const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16);
  }
};

}  // namespace tenon
