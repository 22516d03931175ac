// The vector routines of `NibbleGemm`. A word holds eight rows of a column: four in the low halves
// of its bytes, and the next four in the high halves.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/nibble_shape.hpp>
#include <tenon/compute/quantized/quantize.hpp>
#include <tenon/compute/simd/byte_products.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

struct NibblePanel {
  NibbleShape shape;
  const float* words;
  Index columns;  // that are in the matrix
  const float* bias;
  float* y;

  // Calls `visit(k, weights)` for the rows in [begin, end), which are multiples of eight.
  template <class V, class Visit>
  void for_each_row(Index begin, Index end, const Visit& visit) const {
    constexpr int vectors = V::Set::tile.vectors;
    constexpr Index width = vectors * V::lanes;
    for (Index k = begin; k < end;) {
      const float* block = words + k / shape.block * shape.block_rows() * width;
      const float* row = block + (shape.header_rows() + k % shape.block / 8) * width;
      for (const Index stop = std::min(end, k - k % shape.block + shape.block); k < stop;
           k += 8, row += width) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) {
          V weights[vectors];
#pragma GCC unroll 4
          for (int v = 0; v < vectors; ++v) {
            const V nibbles = V::from_integers(
                V::load(row + v * V::lanes).bits() >> (i % 4 * 8 + i / 4 * 4) & 0xfU);
            weights[v] = (nibbles - zeros<V>(block, v)) * V::load(block + v * V::lanes);
          }
          visit(k + i, weights);
        }
      }
    }
  }

  template <class V>
  V zeros(const float* block, Index v) const {
    return shape.has_zeros ? V::load(block + (V::Set::tile.vectors + v) * V::lanes) : 8;
  }

  template <class V, int Vectors>
  void store(const V (&sums)[Vectors], Index row) const {
    float spilled[Vectors * V::lanes];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[v].store(spilled + v * V::lanes);
    for_each_vector<V>(columns, [&](Index i, auto access) {
      access.store(V::load(spilled + i) + (bias ? access.load(bias + i) : 0),
                   y + row * shape.columns + i);
    });
  }
};

// Writes some rows as a panel of the float `Gemm`.
struct UnpackNibbles {
  template <class V>
  static void run(const NibblePanel* given, Index begin, Index end, float* to) {
    if constexpr (!OneLane<V>) {
      const NibblePanel panel = *given;
      panel.for_each_row<V>(begin, end, [&](Index, const auto& weights) {
#pragma GCC unroll 4
        for (const V weight : weights) {
          weight.store(to);
          to += V::lanes;
        }
      });
    }
  }
};

// For one row of A whose length is a multiple of eight.
struct NibbleRowProduct {
  template <class V>
  static void run(const NibblePanel* given, const float* a) {
    if constexpr (!OneLane<V>) {
      const NibblePanel panel = *given;
      V sums[V::Set::tile.vectors];
#pragma GCC unroll 4
      for (V& sum : sums) sum = 0;
      panel.for_each_row<V>(0, panel.shape.depth, [&](Index k, const auto& weights) {
#pragma GCC unroll 4
        for (int v = 0; v < V::Set::tile.vectors; ++v) sums[v] = fma(V{a[k]}, weights[v], sums[v]);
      });
      panel.store(sums, 0);
    }
  }
};

// A as signed bytes. Each block of a row is its scale, the sum of its bytes, and the bytes.
struct QuantizedRows {
  NibbleShape shape;
  float* words;

  Index block_words() const { return 2 + shape.block / 4; }
  Index row_words() const { return shape.blocks() * block_words(); }
};

struct QuantizeBlocks {
  template <class V>
  static void run(const float* a, const QuantizedRows* rows, Index row) {
    if constexpr (!OneLane<V>) {
      const NibbleShape shape = rows->shape;
      float* block = rows->words + row * rows->row_words();
      for (Index first = 0; first < shape.depth;
           first += shape.block, block += rows->block_words()) {
        const float* x = a + row * shape.depth + first;
        const Index count = std::min(shape.block, shape.depth - first);
        const float peak = reduce_terms<Maximum, V>(
            count, [&](Index i, auto access) { return abs(access.load(x + i)); });
        const V factor = peak > 1e-36F ? 127 / peak : 0;
        auto* bytes = reinterpret_cast<std::uint8_t*>(block + 2);
        if (count < shape.block) std::memset(bytes, 0, shape.block);
        block[0] = peak / 127;
        block[1] = reduce_terms<Plus, V>(count, [&](Index i, auto access) {
          const V shifted = fma(access.load(x + i), factor, integer_shifter<V>);
          store_bytes(shifted.bits(), bytes + i, access);
          return shifted - integer_shifter<V>;
        });
      }
    }
  }
};

template <class Products>
struct NibbleTiles {
  template <class V>
  static void run(const NibblePanel* panel, const QuantizedRows* a, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      constexpr int tall = V::lanes == 16 ? 4 : 2;
      for (; begin + tall <= end; begin += tall) tile<V, tall>(*panel, *a, begin);
      for (; begin < end; ++begin) tile<V, 1>(*panel, *a, begin);
    }
  }

 private:
  template <class V, int Rows>
  static void tile(const NibblePanel& panel, const QuantizedRows& a, Index row) {
    using Bits = typename V::Bits;
    constexpr int vectors = V::Set::tile.vectors;
    constexpr Index width = vectors * V::lanes;
    const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) visit(r, v);
      }
    };
    const NibbleShape shape = panel.shape;
    const Index stride = a.row_words();
    const float* left = a.words + row * stride;
    const float* block = panel.words;
    V totals[Rows][vectors];
    for_each_sum([&](int r, int v) { totals[r][v] = 0; });
    for (Index k = 0; k < shape.depth;
         k += shape.block, left += a.block_words(), block += shape.block_rows() * width) {
      Bits sums[Rows][vectors];
      for_each_sum([&](int r, int v) { sums[r][v] = Bits{}; });
      const float* words = block + shape.header_rows() * width;
      for (Index i = 2; i < a.block_words(); i += 2, words += width) {
        for_each_sum([&](int r, int v) {
          const Bits nibbles = V::load(words + v * V::lanes).bits();
          std::uint32_t bytes[2];
          std::memcpy(&bytes[0], left + r * stride + i, 4);
          std::memcpy(&bytes[1], left + r * stride + i + 1, 4);
          sums[r][v] = Products::add(sums[r][v], nibbles & 0x0f0f0f0fU, Bits{} + bytes[0]);
          sums[r][v] = Products::add(sums[r][v], nibbles >> 4 & 0x0f0f0f0fU, Bits{} + bytes[1]);
        });
      }
      for_each_sum([&](int r, int v) {
        const V exact =
            fma(-panel.zeros<V>(block, v), left[r * stride + 1], V::from_integers(sums[r][v]));
        totals[r][v] = fma(exact, V::load(block + v * V::lanes) * left[r * stride], totals[r][v]);
      });
    }
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) panel.store(totals[r], row + r);
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
