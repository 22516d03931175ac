// The tiles of `IntegerGemm` for Arm's i8mm, whose USMMLA multiplies 2x8 unsigned bytes by 8x2
// signed.
#pragma once

#include <tenon/compute/quantized/integer_tiles.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// Reads the same panels as `IntegerTiles`, and interleaves two of their steps in registers.
struct MatrixTiles {
  static constexpr std::string_view name = "int8-matrix";

  template <class V>
  static void run(const IntegerBlock* block) {
    if constexpr (V::lanes == 4) {
      block->sums->offset = 0;
      // The rows are repeated up to a multiple of eight.
      for (Index row = 0; row < block->sums->rows; row += 8) {
        for (Index vector = 0; vector < V::Set::tile.vectors; vector += 2)
          block->sums->rows - row <= 2 ? tile<V, 1>(*block, row, vector)
                                       : tile<V, 4>(*block, row, vector);
      }
    }
  }

 private:
  template <class Bits>
  static void add([[maybe_unused]] Bits& sums, [[maybe_unused]] Bits rows,
                  [[maybe_unused]] Bits columns) {
#ifdef __aarch64__
    asm(".arch armv8.2-a+i8mm\n\tusmmla %0.4s, %1.16b, %2.16b"
        : "+w"(sums)
        : "w"(rows), "w"(columns));
#endif
  }

  // Eight columns of some pairs of rows.
  template <class V, int Pairs>
  [[gnu::noinline, gnu::flatten]] static void tile(const IntegerBlock& block, Index row,
                                                   Index vector) {
    using Bits = typename V::Bits;
    constexpr Index width = V::Set::tile.vectors * V::lanes;
    const float* b = reinterpret_cast<const float*>(block.panel) + vector * V::lanes;
    Bits sums[Pairs][4];
#pragma GCC unroll 16
    for (int i = 0; i < 4 * Pairs; ++i) sums[i / 4][i % 4] = Bits{};

    const auto take = [&]<int Steps>(std::integral_constant<int, Steps>, Index k) {
      Bits columns[4];
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        const Bits first = V::load(b + v * V::lanes).bits();
        const Bits second = Steps == 2 ? V::load(b + width + v * V::lanes).bits() : Bits{};
        columns[2 * v] = __builtin_shufflevector(first, second, 0, 4, 1, 5);
        columns[2 * v + 1] = __builtin_shufflevector(first, second, 2, 6, 3, 7);
      }
      b += Steps * width;
#pragma GCC unroll 4
      for (Index pair = 0; pair < Pairs; ++pair) {
        std::uint64_t halves[2]{};
        std::memcpy(&halves[0], block.rows[row + 2 * pair] + k, Index{4} * Steps);
        std::memcpy(&halves[1], block.rows[row + 2 * pair + 1] + k, Index{4} * Steps);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i)
          add(sums[pair][i], __builtin_bit_cast(Bits, halves), columns[i]);
      }
    };
    for (const Index offset : block.run_offsets) {
      Index word = 0;
      for (; word + 2 <= block.run_words; word += 2)
        take(std::integral_constant<int, 2>{}, offset + 4 * word);
      if (word < block.run_words) take(std::integral_constant<int, 1>{}, offset + 4 * word);
    }

    // Each sum holds two columns of one row, and then of the next.
    float* to = reinterpret_cast<float*>(block.results) + row * width + vector * V::lanes;
#pragma GCC unroll 8
    for (Index i = 0; i < Index{2} * Pairs; ++i) {
      const Bits left = sums[i / 2][i % 2 * 2];
      const Bits right = sums[i / 2][i % 2 * 2 + 1];
      float* at = to + i / 2 * 2 * width + i % 2 * V::lanes;
      V::from_bits(__builtin_shufflevector(left, right, 0, 1, 4, 5)).store(at);
      V::from_bits(__builtin_shufflevector(left, right, 2, 3, 6, 7)).store(at + width);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
