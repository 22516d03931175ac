#pragma once

#include <tenon/compute/map.hpp>
#include <tenon/compute/math/functors.hpp>

namespace tenon::compute::inline TENON_ABI {

// What a product or a convolution does to its sums while they are still in registers: output =
// clamp(alpha * sum + bias + residual). The activation runs afterwards, while the output is in the
// cache, since inlining it into every tile shape would take too much code.
struct Epilogue {
  float alpha = 1;
  const float* bias = nullptr;      // one per column or channel
  const float* residual = nullptr;  // laid out like the output, and may alias it
  Clamp<float> clamp{};
  const Map<float>* activation = nullptr;

  // The epilogue for the part of the output that starts at this column and element offset.
  Epilogue from(Index column, Index element) const {
    return {alpha, bias ? bias + column : nullptr, residual ? residual + element : nullptr, clamp,
            activation};
  }

  void activate(float* output, Index rows, Index columns, Index stride) const {
    if (activation == nullptr) return;
    if (columns == stride) return (*activation)(output, output, rows * columns);
    for (Index r = 0; r < rows; ++r)
      (*activation)(output + r * stride, output + r * stride, columns);
  }

  // Finishes and stores a tile of sums. `start_of(r)` is row r's offset in the output, and
  // `access_of(v)` says which lanes of vector v are in bounds. Each branch runs once per tile.
  template <class V, int Rows, int Vectors>
  void store(V (&sums)[Rows][Vectors], float* output, const auto& start_of,
             const auto& access_of) const {
    const auto for_each_sum = [&](const auto& visit) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v)
          visit(sums[r][v], v * V::lanes, start_of(r) + v * V::lanes, access_of(v));
      }
    };
    if (alpha != 1) for_each_sum([&](V& sum, Index, Index, auto) { sum = sum * alpha; });
    if (bias)
      for_each_sum([&](V& sum, Index column, Index, auto access) {
        sum = sum + access.load(bias + column);
      });
    if (residual)
      for_each_sum(
          [&](V& sum, Index, Index at, auto access) { sum = sum + access.load(residual + at); });
    if (clamp.low != least<float>)
      for_each_sum([&](V& sum, Index, Index, auto) { sum = max(sum, clamp.low); });
    if (clamp.high != greatest<float>)
      for_each_sum([&](V& sum, Index, Index, auto) { sum = min(sum, clamp.high); });
    for_each_sum([&](V& sum, Index, Index at, auto access) { access.store(sum, output + at); });
  }
};

}  // namespace tenon::compute::inline TENON_ABI
