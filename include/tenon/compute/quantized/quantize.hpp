// Conversions between floats and bytes. A signed byte is read as unsigned, and 128 greater, by
// flipping its top bit; so is its zero point, and their difference stays the same.
#pragma once

#include <tenon/compute/math/reduce.hpp>
#include <tenon/compute/simd/byte_lanes.hpp>

namespace tenon::compute::inline TENON_ABI {

// real = (byte - zero) * scale. A step of 0 shares one scale or zero point among all elements.
struct Quantization {
  static constexpr float one = 1;
  static constexpr std::uint8_t no_zero = 0;

  const float* scales = &one;
  Index scale_step = 0;
  const std::uint8_t* zeros = &no_zero;
  Index zero_step = 0;
  bool is_signed = false;

  unsigned flip() const { return is_signed ? 0x80U : 0; }
  float scale(Index i = 0) const { return scales[i * scale_step]; }
  unsigned zero(Index i = 0) const { return zeros[i * zero_step] ^ flip(); }

  Quantization from(Index i) const {
    return {scales + i * scale_step, scale_step, zeros + i * zero_step, zero_step, is_signed};
  }
  Quantization only(Index i) const {
    return {scales + i * scale_step, 0, zeros + i * zero_step, 0, is_signed};
  }

  template <class V, bool Whole>
  V scales_at(Index i, detail::Access<V, Whole> access) const {
    return scale_step == 0 ? V{*scales} : access.load(scales + i, 1);
  }

  template <class V, bool Whole>
  typename V::Bits zeros_at(Index i, detail::Access<V, Whole> access) const {
    return zero_step == 0 ? typename V::Bits{} + zero() : load_bytes(zeros + i, access) ^ flip();
  }
};

// Rounds half to even, adds the zero point and saturates between `low` and 255. NaN gives `low`.
template <class V>
typename V::Bits to_bytes(V x, V zero, V low = 0) {
  const V limited = min(255 - zero, max(low - zero, x));
  return (limited + detail::integer_shifter<V> + zero).bits();
}

// Quantizes a row of floats to bytes.
struct QuantizeRow {
  template <class V>
  static void run(const float* x, const Quantization* given, std::uint8_t* y, Index count) {
    if constexpr (!OneLane<V>) {
      const Quantization q = *given;
      for_each_vector<V>(count, [&](Index i, auto access) {
        const V zero = V::from_integers(q.zeros_at(i, access));
        store_bytes(to_bytes(access.load(x + i) / q.scales_at(i, access), zero) ^ q.flip(), y + i,
                    access);
      });
    }
  }
};

// Dequantizes a row of bytes to floats.
struct DequantizeRow {
  template <class V>
  static void run(const std::uint8_t* x, const Quantization* given, float* y, Index count) {
    if constexpr (!OneLane<V>) {
      const Quantization q = *given;
      for_each_vector<V>(count, [&](Index i, auto access) {
        const V value =
            V::from_integers((load_bytes(x + i, access) ^ q.flip()) - q.zeros_at(i, access));
        access.store(value * q.scales_at(i, access), y + i);
      });
    }
  }
};

// Extends `range` to include the min and max of a row. NaNs are ignored.
struct WidenRange {
  template <class V>
  static void run(const float* x, Index count, Clamp<float>* range) {
    V low = range->low;
    V high = range->high;
    for_each_vector<V>(count, [&](Index i, auto access) {
      const V value = access.load(x + i, range->low);
      low = min(low, value);
      high = max(high, value);
    });
    *range = {detail::reduce_lanes<Minimum>(low), detail::reduce_lanes<Maximum>(high)};
  }
};

}  // namespace tenon::compute::inline TENON_ABI
