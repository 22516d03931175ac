#pragma once

#include <algorithm>
#include <tenon/compute/plain_loop.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Rotates the first `pairs` pairs of one head, and copies the rest. A pair is two adjacent elements
// if `interleaved`, and otherwise elements i and i + `pairs`.
inline void rotate_pairs(const float* x, Index depth, const float* cos, const float* sin,
                         Index pairs, bool interleaved, float* y) {
  const auto turn = [=](Index i, Index first, Index second) {
    const float a = x[first];
    const float b = x[second];
    y[first] = a * cos[i] - b * sin[i];
    y[second] = a * sin[i] + b * cos[i];
  };
  if (interleaved) {
    compute::for_each_independent<4>(pairs, [=](Index i) { turn(i, 2 * i, 2 * i + 1); });
  } else {
    compute::for_each_independent<4>(pairs, [=](Index i) { turn(i, i, i + pairs); });
  }
  std::copy(x + 2 * pairs, x + depth, y + 2 * pairs);
}

}  // namespace tenon::ops::inline TENON_ABI::detail
