// Rows so short that a vector would be mostly empty take one lane each instead.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

inline constexpr Index longest_short_row = 8;

// Calls `body(columns)` for each vector's worth of rows, and stores what it leaves there.
template <class V, class Body>
void for_short_rows(const float* x, float* y, Index rows, Index length, const Body& body) {
  // Several vectors go together, or each load would wait for the stores that made it.
  constexpr Index together = 8 * V::lanes;
  float block[longest_short_row][together]{};
  for (; rows > 0; rows -= together, x += together * length, y += together * length) {
    const Index count = std::min(rows, together);
    for (Index i = 0; i < length; ++i) {
      for (Index r = 0; r < count; ++r) block[i][r] = x[r * length + i];
    }
    for (Index r = 0; r < count; r += V::lanes) {
      V columns[longest_short_row];
      columns[0] = 0;
      for (Index i = 0; i < length; ++i) columns[i] = V::load(&block[i][r]);
      body(columns);
      for (Index i = 0; i < length; ++i) columns[i].store(&block[i][r]);
    }
    for (Index i = 0; i < length; ++i) {
      for (Index r = 0; r < count; ++r) y[r * length + i] = block[i][r];
    }
    if (rows <= together) break;
  }
}

}  // namespace tenon::compute::inline TENON_ABI
