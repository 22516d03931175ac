// A packed panel of `NBitsGemm`, and the routines that multiply it in float. A word of codes holds
// rows of one column: the first four in the low bits of its bytes, the next four above those, and
// so on.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/nbits_shape.hpp>
#include <tenon/compute/simd/half_lanes.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// Calls `visit` with `bits` as a constant.
template <class Visit>
void with_bits(int bits, const Visit& visit) {
  if (bits == 2) return visit(std::integral_constant<int, 2>{});
  if (bits == 4) return visit(std::integral_constant<int, 4>{});
  visit(std::integral_constant<int, 8>{});
}

// With one row of A, each weight is read once, straight from memory. The hardware prefetcher stops
// at page boundaries, and does not run far enough ahead.
inline void prefetch_weights(const std::byte* from, Index bytes) {
  constexpr Index distance = 6144;
  for (Index i = 0; i < bytes; i += 64) __builtin_prefetch(from + distance + i, 0, 2);
}

struct NBitsPanel {
  NBitsShape shape;
  const std::byte* blocks;
  Index columns;  // excluding the panel's padding
  const float* bias;
  float* y;

  template <class V>
  static constexpr Index width = V::Set::tile.vectors * V::lanes;

  template <class V>
  V scales(const std::byte* block, Index v) const {
    if (shape.scale_type == ElementType::bfloat16)
      return load_halves<V>(reinterpret_cast<const BFloat16*>(block) + v * V::lanes);
    if (shape.scale_type == ElementType::float16)
      return load_halves<V>(reinterpret_cast<const Float16*>(block) + v * V::lanes);
    return V::load(reinterpret_cast<const float*>(block) + v * V::lanes);
  }

  // Each column's zero point minus `shape.middle()`.
  template <class V>
  V offsets(const std::byte* block, Index v) const {
    return V::load(reinterpret_cast<const float*>(block + shape.scale_bytes() * width<V>) +
                   v * V::lanes);
  }

  template <class V>
  const float* words(const std::byte* block) const {
    return reinterpret_cast<const float*>(block + shape.header_bytes() * width<V>);
  }

  // Calls `visit(k, i, v, code - zero)` for row k + i of a block, from `begin` up to `end`. Both
  // are multiples of 16.
  template <class V, int Bits, class Visit>
  void for_each_code(const std::byte* block, Index begin, Index end, const Visit& visit) const {
    constexpr int vectors = V::Set::tile.vectors;
    constexpr int per_word = 32 / Bits;
    V zeros[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v)
      zeros[v] = (shape.has_zeros ? offsets<V>(block, v) : 0) + static_cast<float>(shape.middle());
    const float* row = words<V>(block) + begin / per_word * width<V>;
    for (Index k = begin; k < end; k += per_word, row += width<V>) {
#pragma GCC unroll 16
      for (int i = 0; i < per_word; ++i) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
          const auto codes = V::load(row + v * V::lanes).bits() >> (i % 4 * 8 + i / 4 * Bits);
          visit(k, i, v, V::from_integers(codes & ((1U << Bits) - 1)) - zeros[v]);
        }
      }
    }
  }

  template <class V, int Vectors>
  void store(const V (&sums)[Vectors], Index row) const {
    float* to = y + row * shape.columns;
    if (columns == Vectors * V::lanes) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        (bias ? sums[v] + V::load(bias + v * V::lanes) : sums[v]).store(to + v * V::lanes);
      return;
    }
    float spilled[Vectors * V::lanes];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[v].store(spilled + v * V::lanes);
    for (Index i = 0; i < columns; ++i) to[i] = bias ? spilled[i] + bias[i] : spilled[i];
  }
};

// Writes some rows as a panel of the float `Gemm`.
struct UnpackToFloats {
  template <class V>
  static void run(const NBitsPanel* given, Index begin, Index end, float* to) {
    if constexpr (!OneLane<V>) {
      const NBitsPanel panel = *given;
      const NBitsShape& shape = panel.shape;
      constexpr int vectors = V::Set::tile.vectors;
      for (Index first = begin - begin % shape.block; first < end; first += shape.block) {
        const std::byte* block =
            panel.blocks + first / shape.block * shape.block_bytes() * NBitsPanel::width<V>;
        V scales[vectors];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) scales[v] = panel.scales<V>(block, v);
        with_bits(shape.bits, [&](auto bits) {
          panel.for_each_code<V, bits()>(block, std::max<Index>(begin - first, 0),
                                         std::min(end - first, shape.block),
                                         [&](Index, int, int v, V code) {
                                           (code * scales[v]).store(to);
                                           to += V::lanes;
                                         });
        });
      }
    }
  }
};

// For one row of A whose length is a multiple of 16.
struct NBitsRowProduct {
  template <class V>
  static void run(const NBitsPanel* given, const float* a) {
    if constexpr (!OneLane<V>) {
      const NBitsPanel panel = *given;
      const NBitsShape& shape = panel.shape;
      constexpr int vectors = V::Set::tile.vectors;
      const Index block_bytes = shape.block_bytes() * NBitsPanel::width<V>;
      V totals[vectors];
#pragma GCC unroll 4
      for (V& total : totals) total = 0;
      const std::byte* block = panel.blocks;
      for (Index first = 0; first < shape.depth; first += shape.block, block += block_bytes) {
        prefetch_weights(block, block_bytes);
        // Two sums for each column hide the latency of a multiply-add.
        V sums[vectors][2];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[v][0] = sums[v][1] = 0;
        with_bits(shape.bits, [&](auto bits) {
          panel.for_each_code<V, bits()>(block, 0, std::min(shape.depth - first, shape.block),
                                         [&](Index k, int i, int v, V code) {
                                           V& sum = sums[v][i % 2];
                                           sum = fma(code, a[first + k + i], sum);
                                         });
        });
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v)
          totals[v] = fma(sums[v][0] + sums[v][1], panel.scales<V>(block, v), totals[v]);
      }
      panel.store(totals, 0);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
