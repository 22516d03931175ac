// The register tiles of products on bf16 instructions: vdpbf16ps and BFMMLA. Both are written as
// inline assembly, so that the unit's flags, and the rest of its code, need no more than its set.
#pragma once

#include <bit>
#include <cstring>
#include <tenon/compute/gemm_tiles.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// The most depth that one block may have.
inline constexpr Index max_block_depth = 512;

// vdpbf16ps: each lane adds the products of one pair from A and one from B.
struct PairProducts {
  static constexpr std::string_view name = "bf16-dot";
  static constexpr int depth_step = 2;
  static constexpr int rows = 8;
  static constexpr int columns = 32;

  template <class V>
  static V multiply_add(V sum, V a, V b) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
    auto bits = sum.bits();
    asm("vdpbf16ps %2, %1, %0" : "+v"(bits) : "v"(a.bits()), "v"(b.bits()));
    return V::from_bits(bits);
#else
    // What the instruction does: upper pair first, each sum rounded, denormals read and written as
    // 0.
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

  template <class V>
  static void tile(const BFloat16 (&a)[rows][max_block_depth], const float* b, Index depth,
                   float (&c)[rows][columns]) {
    V sums[rows][2];
#pragma GCC unroll 8
    for (auto& row : sums) row[0] = row[1] = 0;
    for (Index k = 0; k < depth; k += depth_step, b += columns) {
      const V left = V::load(b);
      const V right = V::load(b + V::lanes);
#pragma GCC unroll 8
      for (int r = 0; r < rows; ++r) {
        std::uint32_t pair = 0;
        std::memcpy(&pair, &a[r][k], sizeof pair);
        const V factors = V::from_bits(typename V::Bits{} + pair);
        sums[r][0] = multiply_add(sums[r][0], factors, left);
        sums[r][1] = multiply_add(sums[r][1], factors, right);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      sums[r][0].store(c[r]);
      sums[r][1].store(c[r] + V::lanes);
    }
  }
};

// BFMMLA: a vector of 2x2 sums adds the product of a 2x4 block of A and a 4x2 block of B.
struct BlockProducts {
  static constexpr std::string_view name = "bf16-mmla";
  static constexpr int depth_step = 4;
  static constexpr int rows = 8;
  static constexpr int columns = 8;

  template <class V>
  static void tile(const BFloat16 (&a)[rows][max_block_depth], const float* b, Index depth,
                   float (&c)[rows][columns]) {
    using Bits = typename V::Bits;
    Bits sums[rows / 2][columns / 2]{};
    for (Index k = 0; k < depth; k += depth_step, b += 2 * columns) {
#pragma GCC unroll 4
      for (Index r = 0; r < rows / 2; ++r) {
        Bits block;
        std::memcpy(&block, &a[2 * r][k], 8);
        std::memcpy(reinterpret_cast<std::byte*>(&block) + 8, &a[2 * r + 1][k], 8);
#pragma GCC unroll 4
        for (Index j = 0; j < columns / 2; ++j)
          multiply_add(sums[r][j], block, V::load(b + 4 * j).bits());
      }
    }
#pragma GCC unroll 4
    for (Index r = 0; r < rows / 2; ++r) {
#pragma GCC unroll 4
      for (Index j = 0; j < columns / 2; ++j) {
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
  static constexpr Index panel_columns = Products::columns;

  template <class V>
  static void run(const GemmBlock* block) {
    if constexpr (!OneLane<V>) {
      const GemmOutput& c = block->output;
      const Index depth = divide_up(block->run_length, depth_step) * depth_step;
      BFloat16 a[Products::rows][max_block_depth];
      float tile[Products::rows][Products::columns];
      for (Index row = 0; row < std::ssize(block->rows); row += Products::rows) {
        const Index rows = std::min<Index>(Products::rows, std::ssize(block->rows) - row);
        for (Index r = 0; r < rows; ++r) {
          round_row<V>(block->rows[row + r] + block->run_offsets[0], block->run_length, a[r]);
        }
        const std::byte* panel = block->weights;
        for (Index column = 0; column < c.columns;
             column += Products::columns, panel += block->panel_bytes) {
          Products::template tile<V>(a, reinterpret_cast<const float*>(panel), depth, tile);
          store_spilled_tile<V>(c, tile[0], Products::columns, row, rows, column,
                                std::min<Index>(Products::columns, c.columns - column));
        }
      }
    }
  }

 private:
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
