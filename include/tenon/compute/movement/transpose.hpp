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

// to[r * to_stride + c] = from[c * from_stride + r]. Square blocks use each cache line whole.
template <class T>
void transpose(const T* from, Index from_stride, T* to, Index to_stride, Index rows,
               Index columns) {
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
