// Vectorises across rows, one per lane, where the rows are too short to fill a vector.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// The max row length for `for_short_rows`.
inline constexpr Index longest_short_row = 8;

// Calls `body(columns)` for each `V::lanes` rows, where `columns[i]` holds element i of each row.
// What `body` leaves in `columns` is stored to `y`.
template <class V, class Body>
void for_short_rows(const float* x, float* y, Index rows, Index length, const Body& body) {
  // Transpose several vectors at once, or each load would stall on the scalar stores before it.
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
