// The register tiles of products on bf16 instructions: vdpbf16ps and BFMMLA. Both are written as
// inline assembly, so that the unit's flags, and the rest of its code, need no more than its set.
#pragma once

#include <bit>
#include <cstring>
#include <tenon/compute/gemm/gemm_tiles.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// The max depth of one block.
inline constexpr Index max_block_depth = 768;
using RoundedRow = BFloat16[max_block_depth];

// vdpbf16ps: each lane adds the products of one pair from A and one from B.
struct PairProducts {
  static constexpr std::string_view name = "bf16-dot";
  static constexpr int depth_step = 2;
  static constexpr int rows = 8;
  static constexpr int least_rows = 1;
  static constexpr int columns = 32;

  template <class V>
  static V multiply_add(V sum, V a, V b) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
    auto bits = sum.bits();
    asm("vdpbf16ps %2, %1, %0" : "+v"(bits) : "v"(a.bits()), "v"(b.bits()));
    return V::from_bits(bits);
#else
    // Emulates the instruction: upper pair first, each sum rounded, denormals flushed to zero.
    const auto flush = [](float x) {
      return std::fabs(x) < 0x1p-126F ? std::copysign(0.0F, x) : x;
    };
    const auto half = [&](std::uint32_t bits) { return flush(std::bit_cast<float>(bits)); };
    float lanes[V::lanes];
    sum.store(lanes);
    for (Index i = 0; i < V::lanes; ++i) {
      const std::uint32_t x = a.bits()[i];
      const std::uint32_t y = b.bits()[i];
      const float upper = flush(flush(lanes[i]) + half(x & 0xffff0000U) * half(y & 0xffff0000U));
      lanes[i] = flush(upper + half(x << 16) * half(y << 16));
    }
    return V::load(lanes);
#endif
  }

  template <class V, int Rows, int Panels>
  static void tile(const RoundedRow* a, const float* b, Index panel_words, Index depth,
                   float (&c)[Rows][Panels * columns]) {
    constexpr int vectors = 2 * Panels;
    V sums[Rows][vectors];
#pragma GCC unroll 8
    for (auto& row : sums) {
#pragma GCC unroll 8
      for (V& sum : row) sum = 0;
    }
    for (Index k = 0; k < depth; k += depth_step, b += columns) {
      V weights[vectors];
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v)
        weights[v] = V::load(b + v / 2 * panel_words + v % 2 * V::lanes);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        std::uint32_t pair = 0;
        std::memcpy(&pair, &a[r][k], sizeof pair);
        const V factors = V::from_bits(typename V::Bits{} + pair);
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v)
          sums[r][v] = multiply_add(sums[r][v], factors, weights[v]);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) sums[r][v].store(c[r] + v * V::lanes);
    }
  }
};

// BFMMLA: a vector of 2x2 sums adds the product of a 2x4 block of A and a 4x2 block of B.
struct BlockProducts {
  static constexpr std::string_view name = "bf16-mmla";
  static constexpr int depth_step = 4;
  static constexpr int rows = 8;
  static constexpr int least_rows = 2;
  static constexpr int columns = 8;

  template <class V, int Rows, int Panels>
  static void tile(const RoundedRow* a, const float* b, Index panel_words, Index depth,
                   float (&c)[Rows][Panels * columns]) {
    constexpr int pairs = columns / 2;
    using Bits = typename V::Bits;
    Bits sums[Rows / 2][Panels * pairs]{};
    for (Index k = 0; k < depth; k += depth_step, b += 2 * columns) {
#pragma GCC unroll 4
      for (Index r = 0; r < Rows / 2; ++r) {
        Bits block;
        std::memcpy(&block, &a[2 * r][k], 8);
        std::memcpy(reinterpret_cast<std::byte*>(&block) + 8, &a[2 * r + 1][k], 8);
#pragma GCC unroll 16
        for (Index j = 0; j < Panels * pairs; ++j)
          multiply_add(sums[r][j], block,
                       V::load(b + j / pairs * panel_words + j % pairs * 4).bits());
      }
    }
#pragma GCC unroll 4
    for (Index r = 0; r < Rows / 2; ++r) {
#pragma GCC unroll 16
      for (Index j = 0; j < Panels * pairs; ++j) {
        float block[4];
        V::from_bits(sums[r][j]).store(block);
        std::memcpy(&c[2 * r][2 * j], block, 8);
        std::memcpy(&c[2 * r + 1][2 * j], block + 2, 8);
      }
    }
  }

 private:
  template <class Bits>
  static void multiply_add([[maybe_unused]] Bits& sum, [[maybe_unused]] Bits a,
                           [[maybe_unused]] Bits b) {
#ifdef __aarch64__
    asm(".arch armv8.2-a+bf16\n\tbfmmla %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
#else
    static_assert(sizeof(Bits) == 0, "BFMMLA is an Arm instruction");
#endif
  }
};

// Rounds one tile of A's rows at a time, and runs it across all the panels.
template <class Products>
struct Bf16Tiles {
  using Element = BFloat16;
  static constexpr std::string_view name = Products::name;
  static constexpr int depth_step = Products::depth_step;
  template <class Set>
  static constexpr Index tile_rows = Products::rows;
  template <class Set>
  static constexpr Index tile_panels = 1;
  template <class Set>
  static constexpr Index panel_columns = Products::columns;

  template <class V>
  static void run(const GemmBlock* block) {
    if constexpr (!OneLane<V>) {
      const Index columns = block->output.columns;
      RoundedRow a[Products::rows];
      for (Index row = 0; row < std::ssize(block->rows); row += Products::rows) {
        const Index rows = std::min<Index>(Products::rows, std::ssize(block->rows) - row);
        for (Index r = 0; r < rows; ++r) {
          round_row<V>(block->rows[row + r] + block->run_offsets[0], block->run_length, a[r]);
        }
        Index column = 0;
        if (rows == 1) {
          // A single row is memory-bound, and reading several panels at once is faster.
          constexpr int panels = 4;
          for (; column + panels * Products::columns <= columns;
               column += panels * Products::columns)
            tile<V, Products::least_rows, panels>(*block, a, row, rows, column);
        }
        for (; column < columns; column += Products::columns)
          tile<V, Products::rows, 1>(*block, a, row, rows, column);
      }
    }
  }

 private:
  template <class V, int Rows, int Panels>
  static void tile(const GemmBlock& block, const RoundedRow* a, Index row, Index rows,
                   Index column) {
    constexpr Index width = Panels * Products::columns;
    const Index panel_words = block.panel_bytes / Index{sizeof(float)};
    const float* b =
        reinterpret_cast<const float*>(block.weights) + column / Products::columns * panel_words;
    const Index depth = divide_up(block.run_length, depth_step) * depth_step;
    float sums[Rows][width];
    Products::template tile<V, Rows, Panels>(a, b, panel_words, depth, sums);
    store_spilled_tile<V>(block.output, sums[0], width, row, rows, column,
                          std::min(width, block.output.columns - column));
  }

  // Rounds as `BFloat16` does, and fills the last vector with zeros.
  template <class V>
  static void round_row(const float* from, Index count, BFloat16* to) {
    for_each_vector<V>(count, [&](Index i, auto access) {
      const V x = access.load(from + i);
      const V rounded = V::from_bits(x.bits() + 0x7fffU + ((x.bits() >> 16) & 1U));
      const V quiet = V::from_bits(x.bits() | 0x400000U);
      const auto upper =
          select(x == x, rounded, quiet).bits() >> 16;  // NOLINT(misc-redundant-expression)
#pragma GCC unroll 16
      for (Index lane = 0; lane < V::lanes; ++lane)
        to[i + lane].bits = static_cast<std::uint16_t>(upper[lane]);
    });
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
