// The vector routines of `IntegerGemm`: computing one panel's sums, and scaling and storing them.
#pragma once

#include <tenon/compute/gemm/gemm.hpp>
#include <tenon/compute/quantized/integer_output.hpp>
#include <tenon/compute/simd/byte_products.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

inline constexpr Index integer_block_rows = 64;

struct IntegerSums {
  const std::uint32_t* data;
  Index rows;
  Index columns;
  Index stride;
  // Null column sums stand for a zero point of 0 in A, and null row sums for the same in B.
  const std::uint32_t* column_sums;
  const std::uint32_t* row_sums;  // of A less its zero point
  unsigned offset;                // what the tiles subtracted from each element of A
  bool are_floats = false;        // `data` holds the integers as floats
};

// All of the depth, for some rows and one panel.
struct IntegerBlock {
  const std::uint8_t* const* rows;  // the last is repeated to fill a tile
  std::span<const Index> run_offsets;
  Index run_words;
  const std::byte* panel;
  const std::int8_t* flags;
  const std::byte* next_panel;
  std::uint32_t* results;
  IntegerSums* sums;
};

template <class Products>
struct IntegerTiles {
  template <class V>
  static void run(const IntegerBlock* block) {
    if constexpr (!OneLane<V>) {
      constexpr int tall = V::lanes == 16 ? 8 : 4;
      const Index rows = block->sums->rows;
      block->sums->offset = Products::template offset<typename V::Set>;
      // Each tile prefetches a share of the next panel.
      const Index share =
          divide_up(V::Set::tile.vectors * V::Set::vector_bytes, divide_up(rows, tall));
      const std::byte* ahead = block->next_panel;
      for (Index row = 0; row < rows; row += tall) {
        if (rows - row == 1) {
          tile<V, 1>(*block, row, ahead, share);
        } else if (rows - row <= tall / 2) {
          tile<V, tall / 2>(*block, row, ahead, share);
        } else {
          tile<V, tall>(*block, row, ahead, share);
        }
        ahead += share * std::ssize(block->run_offsets) * block->run_words;
      }
    }
  }

 private:
  // For each of `count` words, not zero if any row has a byte over 127 there.
  template <class V, int Rows>
  static void find_large(const std::uint8_t* const (&rows)[Rows], Index start, Index count,
                         std::int32_t (&large)[V::lanes]) {
    typename V::Bits seen{};
#pragma GCC unroll 8
    for (const std::uint8_t* row : rows) {
      const auto* words = reinterpret_cast<const float*>(row + start);
      seen |= (count == V::lanes ? V::load(words) : V::load_first(words, count)).bits();
    }
    seen &= 0x80808080U;
    std::memcpy(large, &seen, sizeof large);
  }

  template <class V, int Rows>
  [[gnu::noinline, gnu::flatten]] static void tile(const IntegerBlock& block, Index row,
                                                   const std::byte* prefetch, Index prefetch_step) {
    using Bits = typename V::Bits;
    constexpr int vectors = V::Set::tile.vectors;
    constexpr unsigned flip = Products::template offset<typename V::Set> * 0x01010101U;
    const auto* b = reinterpret_cast<const float*>(block.panel);
    Bits sums[Rows][vectors];
    const std::uint8_t* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      a[r] = block.rows[row + r];
#pragma GCC unroll 4
      for (Bits& sum : sums[r]) sum = Bits{};
    }
    const auto step = [&]<class Way>(Way, Index k) {
      __builtin_prefetch(prefetch, 0, 2);
      prefetch += prefetch_step;
      Bits weights[vectors];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) weights[v] = V::load(b + v * V::lanes).bits();
      b += vectors * V::lanes;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        std::uint32_t word = 0;
        std::memcpy(&word, a[r] + k, sizeof word);
        const Bits factors = (Bits{} + word) ^ flip;
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) sums[r][v] = Way::add(sums[r][v], factors, weights[v]);
      }
    };
    [[maybe_unused]] const std::int8_t* flag = block.flags;
    for (const Index offset : block.run_offsets) {
      if constexpr (std::same_as<Products, PairedBytes>) {
        // A pair saturates only where both sides are large, and activations seldom are.
        for (Index word = 0; word < block.run_words; word += V::lanes) {
          const Index count = std::min(V::lanes, block.run_words - word);
          const Index start = offset + 4 * word;
          std::int32_t large[V::lanes];
          find_large<V>(a, start, count, large);
          for (Index i = 0; i < count; ++i) {
            if ((*flag++ & large[i]) != 0) [[unlikely]] {
              // Without this barrier, the compiler hoists the loads of both branches, and runs out
              // of registers.
              asm volatile("" ::: "memory");
              step(WidenedBytes{}, start + 4 * i);
            } else {
              step(Products{}, start + 4 * i);
            }
          }
        }
      } else {
        const Index end = offset + 4 * block.run_words;
        for (Index k = offset; k < end; k += 4) step(Products{}, k);
      }
    }
    auto* to = reinterpret_cast<float*>(block.results) + row * vectors * V::lanes;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        V::from_bits(sums[r][v]).store(to + (r * vectors + v) * V::lanes);
    }
  }
};

struct FinishIntegers {
  template <class V>
  static void run(const IntegerSums* given, const IntegerOutput* output) {
    if constexpr (!OneLane<V>) {
      const IntegerSums sums = *given;
      const IntegerOutput& c = *output;
      for_each_vector<V>(sums.columns,
                         [&](Index column, auto access) { finish<V>(sums, c, column, access); });
    }
  }

 private:
  template <class V, class Access>
  static void finish(const IntegerSums& sums, const IntegerOutput& c, Index column, Access access) {
    using Bits = typename V::Bits;
    const auto load = [&](const void* words) {
      return words == nullptr ? Bits{}
                              : access.load(static_cast<const float*>(words) + column).bits();
    };
    const Bits column_sums = load(sums.column_sums);
    const Bits integer_bias = load(c.integer_bias);
    const Bits b_zeros = c.b.zeros_at(column, access) - 128U;
    const V b_scales = c.b.scales_at(column, access) * c.epilogue.alpha;
    const V divisor = c.kind == IntegerOutput::Kind::bytes ? c.y.scale() : 1;
    const V bias = V::from_bits(load(c.epilogue.bias)) / divisor;
    const Index stride = c.stride;
    // Handle together all the rows that share a scale and a zero point.
    const Index stretch = c.a.scale_step == 0 && c.a.zero_step == 0 ? sums.rows : 1;
    for (Index first = 0; first < sums.rows; first += stretch) {
      const Bits shift = integer_bias - column_sums * (c.a.zero(first) - sums.offset);
      const V scale = b_scales * c.a.scale(first) / divisor;
      const auto for_each_sum = [&](const auto& take) {
        for (Index r = first; r < first + stretch; ++r) {
          const V stored =
              access.load(reinterpret_cast<const float*>(sums.data) + r * sums.stride + column);
          Bits sum = (sums.are_floats ? stored.to_integers() : stored.bits()) + shift;
          if (sums.row_sums != nullptr) sum -= b_zeros * sums.row_sums[r];
          take(sum, r * stride + column);
        }
      };
      auto* floats = static_cast<float*>(c.data);
      if (c.kind == IntegerOutput::Kind::sums) {
        for_each_sum([&](Bits sum, Index at) { access.store(V::from_bits(sum), floats + at); });
      } else if (c.kind == IntegerOutput::Kind::floats) {
        const Epilogue epilogue = c.epilogue;
        for_each_sum([&](Bits sum, Index at) {
          V value = fma(V::from_integers(sum), scale, bias);
          if (epilogue.residual != nullptr) value = value + access.load(epilogue.residual + at);
          access.store(epilogue.clamp(value), floats + at);
        });
      } else {
        auto* bytes = static_cast<std::uint8_t*>(c.data);
        const V zero = static_cast<float>(c.y.zero());
        const V low = c.epilogue.clamp.low == 0 ? zero : 0;
        const unsigned flip = c.y.flip();
        for_each_sum([&](Bits sum, Index at) {
          store_bytes(to_bytes(fma(V::from_integers(sum), scale, bias), zero, low) ^ flip,
                      bytes + at, access);
        });
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
