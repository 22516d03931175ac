// Transposes matrices in memory. Memory is the limit, so 128-bit vectors serve every processor.
#pragma once

#include <algorithm>
#include <cstring>
#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

inline void transpose_four_words(const void* from, Index from_stride, void* to, Index to_stride) {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
  typedef std::uint32_t Words __attribute__((vector_size(16)));
  const auto load = [&](Index row) {
    Words words;
    std::memcpy(&words, static_cast<const std::byte*>(from) + 4 * row * from_stride, sizeof words);
    return words;
  };
  const auto store = [&](Index row, Words words) {
    std::memcpy(static_cast<std::byte*>(to) + 4 * row * to_stride, &words, sizeof words);
  };
  const auto low = [](Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
  const auto high = [](Words a, Words b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
  const Words rows[]{load(0), load(1), load(2), load(3)};
  const Words even[]{low(rows[0], rows[2]), high(rows[0], rows[2])};
  const Words odd[]{low(rows[1], rows[3]), high(rows[1], rows[3])};
  store(0, low(even[0], odd[0]));
  store(1, high(even[0], odd[0]));
  store(2, low(even[1], odd[1]));
  store(3, high(even[1], odd[1]));
}

// Transposes between planes and pixels of two or three 32-bit channels, four pixels at a time.
// Returns the number of pixels done.
template <int Channels, bool ToPixels>
Index transpose_narrow(const void* from, void* to, Index plane_stride, Index pixels) {
  // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
  typedef float Words __attribute__((vector_size(16), aligned(1), may_alias));
  Index i = 0;
  for (; i + 4 <= pixels; i += 4) {
    const auto offset = [&](bool is_pixels, Index k) {
      return 4 * (is_pixels ? Channels * i + 4 * k : k * plane_stride + i);
    };
    const auto load = [&](Index k) {
      return *reinterpret_cast<const Words*>(static_cast<const std::byte*>(from) +
                                             offset(!ToPixels, k));
    };
    const auto store = [&](Index k, Words words) {
      *reinterpret_cast<Words*>(static_cast<std::byte*>(to) + offset(ToPixels, k)) = words;
    };
    const Words a = load(0);
    const Words b = load(1);
    if constexpr (Channels == 2 && ToPixels) {
      store(0, __builtin_shufflevector(a, b, 0, 4, 1, 5));
      store(1, __builtin_shufflevector(a, b, 2, 6, 3, 7));
    } else if constexpr (Channels == 2) {
      store(0, __builtin_shufflevector(a, b, 0, 2, 4, 6));
      store(1, __builtin_shufflevector(a, b, 1, 3, 5, 7));
    } else if constexpr (ToPixels) {
      // Each shuffle takes two words from either side, which is one instruction everywhere.
      const Words c = load(2);
      const Words ab = __builtin_shufflevector(a, b, 0, 2, 4, 6);
      const Words ca = __builtin_shufflevector(c, a, 0, 2, 5, 7);
      const Words bc = __builtin_shufflevector(b, c, 1, 3, 5, 7);
      store(0, __builtin_shufflevector(ab, ca, 0, 2, 4, 6));
      store(1, __builtin_shufflevector(bc, ab, 0, 2, 5, 7));
      store(2, __builtin_shufflevector(ca, bc, 1, 3, 5, 7));
    } else {
      const Words c = load(2);
      const Words low = __builtin_shufflevector(a, b, 1, 2, 4, 5);
      const Words high = __builtin_shufflevector(b, c, 2, 3, 5, 6);
      store(0, __builtin_shufflevector(a, high, 0, 3, 4, 6));
      store(1, __builtin_shufflevector(low, high, 0, 2, 5, 7));
      store(2, __builtin_shufflevector(low, c, 1, 3, 4, 7));
    }
  }
  return i;
}

// Splits three-byte pixels into planes, 16 at a time. Interleaving the halves of 48 bytes doubles
// each position modulo 47, so four rounds take 3 * pixel + channel to 16 * channel + pixel.
inline Index split_three_bytes(const void* from, void* to, Index plane_stride, Index pixels) {
  // NOLINTBEGIN(modernize-use-using): GCC ignores the attribute on an alias
  typedef std::uint8_t Bytes __attribute__((vector_size(16), aligned(1), may_alias));
  typedef std::uint64_t Halves __attribute__((vector_size(16)));
  // NOLINTEND(modernize-use-using)
  const auto upper = [](Bytes bytes) {
    const auto halves = __builtin_bit_cast(Halves, bytes);
    return __builtin_bit_cast(Bytes, __builtin_shufflevector(halves, halves, 1, 1));
  };
  const auto zip = [](Bytes a, Bytes b) {
    return __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  };
  Index i = 0;
  for (; i + 16 <= pixels; i += 16) {
    const Bytes* source = static_cast<const Bytes*>(from) + i / 16 * 3;
    Bytes a = source[0];
    Bytes b = source[1];
    Bytes c = source[2];
#pragma GCC unroll 4
    for (int round = 0; round < 4; ++round) {
      const Bytes first = zip(a, upper(b));
      const Bytes second = zip(upper(a), c);
      c = zip(b, upper(c));
      b = second;
      a = first;
    }
    auto* planes = static_cast<std::byte*>(to) + i;
    std::memcpy(planes, &a, sizeof a);
    std::memcpy(planes + plane_stride, &b, sizeof b);
    std::memcpy(planes + 2 * plane_stride, &c, sizeof c);
  }
  return i;
}

// to[r * to_stride + c] = from[c * from_stride + r]. Square blocks use each cache line whole.
template <class T>
void transpose(const T* from, Index from_stride, T* to, Index to_stride, Index rows,
               Index columns) {
  if constexpr (sizeof(T) == 4) {
    if (columns == to_stride && (columns == 2 || columns == 3)) {
      const Index done = (columns == 2 ? transpose_narrow<2, true>
                                       : transpose_narrow<3, true>)(from, to, from_stride, rows);
      from += done;
      to += done * columns;
      rows -= done;
    } else if (rows == from_stride && (rows == 2 || rows == 3)) {
      const Index done = (rows == 2 ? transpose_narrow<2, false>
                                    : transpose_narrow<3, false>)(from, to, to_stride, columns);
      from += done * rows;
      to += done;
      columns -= done;
    }
  }
  if constexpr (sizeof(T) == 1) {
    const Index done =
        rows == 3 && from_stride == 3 ? split_three_bytes(from, to, to_stride, columns) : 0;
    from += done * 3;
    to += done;
    columns -= done;
  }
  constexpr Index side = 16;
  for (Index top = 0; top < rows; top += side) {
    const Index bottom = std::min(top + side, rows);
    for (Index left = 0; left < columns; left += side) {
      const Index right = std::min(left + side, columns);
      const auto one_by_one = [&](Index first_row, Index last_row, Index first_column) {
        for (Index c = first_column; c < right; ++c) {
          for (Index r = first_row; r < last_row; ++r)
            to[r * to_stride + c] = from[c * from_stride + r];
        }
      };
      // The source's rows are too many streams for the hardware prefetcher.
      for (Index c = left; c < right && columns > 2 * side; ++c)
        __builtin_prefetch(from + c * from_stride + top + 64 / sizeof(T), 0, 2);
      Index r = top;
      if constexpr (sizeof(T) == 4) {
        for (; r + 4 <= bottom; r += 4) {
          Index c = left;
          for (; c + 4 <= right; c += 4)
            transpose_four_words(from + c * from_stride + r, from_stride, to + r * to_stride + c,
                                 to_stride);
          one_by_one(r, r + 4, c);
        }
      }
      if (r < bottom) one_by_one(r, bottom, left);
    }
  }
}

}  // namespace tenon::compute::inline TENON_ABI::detail
