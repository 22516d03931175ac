// The vector routine of `Fip`: it copies and judges some rows, and multiplies them tile by tile.
#pragma once

#include <functional>
#include <tenon/compute/gemm/fip_weights.hpp>
#include <tenon/compute/gemm/gemm_tiles.hpp>
#include <tenon/compute/math/reduce.hpp>
#include <utility>

namespace tenon::compute::inline TENON_ABI::detail {

inline constexpr Index most_fip_rows = 208;

// An odd number of cache lines, with a vector to spare at the end.
inline Index fip_row_floats(Index length) { return round_up(length, 32) + 16; }

// Some rows and panels, over one part of the depth.
struct FipBlock {
  std::span<const float* const> rows;
  std::span<const Index> run_offsets;
  Index run_length;
  Index first;  // of the depth
  Index length;
  const float* signs;
  float least_density;
  float* copies;

  const float* weights;
  Index panel_floats;
  const float* next_weights;  // of the block after this one, for prefetching
  const float* factors;
  const float* corrections;
  GemmOutput output;
};

// These are assembly on x86, where the compiler would otherwise pick the float broadcast, which
// takes an adder's turn on AMD's cores, and move the sums from register to register.
template <class V>
V broadcast_from(const float* from) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
  typename V::Bits lanes;
  asm volatile("vpbroadcastd %1, %0" : "=v"(lanes) : "m"(*from));
  return V::from_bits(lanes);
#else
  return *from;
#endif
}
template <class V>
void add_product(V& sum, V a, V b) {
#if defined(TENON_VECTOR_ISA) && TENON_VECTOR_ISA == TENON_AVX512_BIT
  typename V::Bits lanes = sum.bits();
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(lanes) : "v"(a.bits()), "v"(b.bits()));
  sum = V::from_bits(lanes);
#else
  sum = fma(a, b, sum);
#endif
}

class FipTiles {
 public:
  template <class V>
  static void run(const FipBlock* block) {
    if constexpr (!OneLane<V>) {
      constexpr int tall = 8;
      constexpr Index width = 2 * V::lanes;
      static_assert(V::Set::tile.vectors == 2 && HasMasks<V>);
      // Those that go the fast way come first.
      Row rows[most_fip_rows];
      const Index count = std::ssize(block->rows);
      const Index fast = prepare<V>(*block, rows);
      const GemmOutput& c = block->output;

      // An activation follows while the output is in the cache.
      constexpr Index group = 256;
      for (Index first = 0; first < c.columns; first += group) {
        const Index end = std::min(first + group, c.columns);
        Index column = first;
        // One row has too few sums to hide the latency of a multiply-add, so it takes more panels.
        for (; count == 1 && column + 4 * width <= end; column += 4 * width)
          (fast == 1 ? tile<V, 1, 8, true> : tile<V, 1, 8, false>)(*block, rows, column, {});
        for (; column < end; column += width) {
          // Between them, the tiles of a panel fetch the next one from memory.
          const Index next = column + width;
          Prefetch ahead{next < c.columns ? block->weights + next / width * block->panel_floats
                                          : block->next_weights,
                         std::min<Index>(divide_up(width, divide_up(count, tall)), 16)};
          if (c.columns - column > V::lanes) {
            sweep<V, tall, 2, true>(*block, rows, fast, column, ahead);
            sweep<V, tall, 2, false>(*block, rows + fast, count - fast, column, ahead);
          } else {
            sweep<V, tall, 1, true>(*block, rows, fast, column, ahead);
            sweep<V, tall, 1, false>(*block, rows + fast, count - fast, column, ahead);
          }
        }
        c.epilogue.activate(c.data + first, count, end - first, c.stride);
      }
    }
  }

 private:
  struct Row {
    const float* copy;
    Index start;  // in the output
    float factor;
    float correction;
  };

  struct Prefetch {
    const float* next;
    Index step;
  };

  // Copies a row, with zeros after it. Gives the sums of its magnitudes and of its squares.
  template <class V>
  static void copy_row(const FipBlock& block, const float* row, Index run, Index skipped, float* to,
                       float& sizes, float& squares) {
    V size[2]{0, 0};
    V square[2]{0, 0};
    for (Index left = block.length; left > 0; ++run, skipped = 0) {
      const Index taken = std::min(left, block.run_length - skipped);
      const float* from = row + block.run_offsets[run] + skipped;
      const auto take = [&](int chain, Index i, auto access) {
        const V value = access.load(from + i);
        value.store(to + i);
        size[chain] = size[chain] + abs(value);
        square[chain] = fma(value, value, square[chain]);
      };
      Index i = 0;
      for (; i + 2 * V::lanes <= taken; i += 2 * V::lanes) {
        take(0, i, Access<V, true>{V::lanes});
        take(1, i + V::lanes, Access<V, true>{V::lanes});
      }
      for_each_vector<V>(taken - i, [&](Index k, auto access) { take(0, i + k, access); });
      to += taken;
      left -= taken;
    }
    V{0}.store(to);
    sizes = reduce_lanes<Plus>(size[0] + size[1]);
    squares = reduce_lanes<Plus>(square[0] + square[1]);
  }

  // Returns the row's correction.
  template <class V>
  static float scale_row(const FipBlock& block, float* row, V scale) {
    const Index length = block.length;
    const float* signs = block.signs;
    V correction = 0;
    for (Index i = 0; i < length; i += V::lanes) {
      const V value = V::load(row + i) * scale;
      correction = fma(value * V::load(signs + i), V::load(row + i + 1), correction);
      value.store(row + i);
    }
    return reduce_lanes<Plus>(correction * scale);
  }

  // Returns how many rows go the fast way.
  template <class V>
  [[gnu::noinline, gnu::flatten]] static Index prepare(const FipBlock& block, Row* rows) {
    constexpr Index together = 8;
    const Index count = std::ssize(block.rows);
    const Index stride = fip_row_floats(block.length);
    const Index run = block.first / block.run_length;
    const Index skipped = block.first % block.run_length;
    const V inverse_length = 1 / static_cast<float>(block.length);
    Index fast = 0;
    Index plain = count;
    for (Index first = 0; first < count; first += together) {
      const Index taken = std::min(together, count - first);
      float* copies = block.copies + first * stride;
      float sizes[V::lanes]{};
      float squares[V::lanes]{};
      for (Index r = 0; r < taken; ++r)
        copy_row<V>(block, block.rows[first + r], run, skipped, copies + r * stride, sizes[r],
                    squares[r]);

      // The factor is zero for a row that is sparse, peaked, not finite, or too far from one to
      // square.
      const V rms = sqrt(V::load(squares) * inverse_length);
      const V excess = fma(V::load(sizes), inverse_length, rms * -block.least_density);
      const V factor = nearest_power(rms * (1 / fip_size));
      float factors[V::lanes];
      float scales[V::lanes];
      select(excess > 0, select(rms > 0x1p-50F, factor, 0), 0).store(factors);
      inverse_of_power(factor).store(scales);

      for (Index r = 0; r < taken; ++r) {
        float* copy = copies + r * stride;
        const Index start = (first + r) * block.output.stride;
        if (factors[r] > 0) {
          rows[fast++] = {copy, start, factors[r], scale_row<V>(block, copy, scales[r])};
        } else {
          rows[--plain] = {copy, start, 1, 0};
        }
      }
    }
    return fast;
  }

  template <class V, int Rows, int Vectors, bool IsFast>
  static void sweep(const FipBlock& block, const Row* rows, Index count, Index column,
                    Prefetch& ahead) {
    for (; count >= Rows; count -= Rows, rows += Rows) {
      tile<V, Rows, Vectors, IsFast>(block, rows, column, ahead);
      ahead.next += ahead.step * block.length;
    }
    if constexpr (Rows > 1) sweep<V, Rows / 2, Vectors, IsFast>(block, rows, count, column, ahead);
  }

  // Out of line, so that nothing else competes for its registers.
  template <class V, int Rows, int Vectors, bool IsFast>
  [[gnu::noinline, gnu::flatten]] static void tile(const FipBlock& block, const Row* rows,
                                                   Index column, Prefetch ahead) {
    constexpr Index width = 2 * V::lanes;
    const Index panel_floats = block.panel_floats;
    const float* b = block.weights + column / width * panel_floats;
    const auto weights_at = [&](Index step, int v) {
      return V::load(b + v / 2 * panel_floats + step * width + v % 2 * V::lanes);
    };
    const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) visit(r, v);
      }
    };

    V sums[Rows][Vectors];
    const float* a[Rows];
    for_each_sum([&](int r, int v) {
      a[r] = rows[r].copy;
      sums[r][v] =
          IsFast ? -V::load(block.corrections + column + v * V::lanes) - rows[r].correction : 0;
    });
    const GemmOutput& c = block.output;
    // The output is seldom in the cache, and a long sum gives it time to come.
    if (block.length >= 96 && Rows > 1) {
      const float* residual = c.epilogue.residual;
      for_each_sum([&](int r, int v) {
        const Index at = rows[r].start + column + v * V::lanes;
        __builtin_prefetch(c.data + at, 1);
        if (residual != nullptr) __builtin_prefetch(residual + at);
      });
    }

    // Takes `Steps` steps of the depth: one plain, or a pair and a plain one.
    const auto take = [&]<int Steps>(std::integral_constant<int, Steps>, Index k,
                                     const auto& combine) {
      V weights[Steps][Vectors];
#pragma GCC unroll 3
      for (int step = 0; step < Steps; ++step) {
        if constexpr (Rows > 1)
          __builtin_prefetch(std::exchange(ahead.next, ahead.next + ahead.step), 0, 2);
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) weights[step][v] = weights_at(k + step, v);
      }
      const auto plain = [&](int r) {
        const V value = broadcast_from<V>(a[r] + k + Steps - 1);
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) add_product(sums[r][v], value, weights[Steps - 1][v]);
      };
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        plain(r);
        if constexpr (Steps == 3) {
          const V first = broadcast_from<V>(a[r] + k);
          const V second = broadcast_from<V>(a[r] + k + 1);
#pragma GCC unroll 8
          for (int v = 0; v < Vectors; ++v)
            add_product(sums[r][v], combine(first, weights[1][v]), combine(weights[0][v], second));
        }
      }
    };
    const auto advance = [&](Index steps) {
      b += steps * width;
#pragma GCC unroll 8
      for (const float*& row : a) {
        row += steps;
        // Otherwise the compiler indexes them all from one counter, and runs out of registers.
        asm("" : "+r"(row));
      }
    };
    Index left = block.length;
    for (; IsFast && left >= fip_period; left -= fip_period, advance(fip_period)) {
      take(std::integral_constant<int, 3>{}, 0, std::plus{});
      take(std::integral_constant<int, 3>{}, 3, std::minus{});
    }
    for (; left > 0; --left, advance(1)) take(std::integral_constant<int, 1>{}, 0, nullptr);

    for_each_sum([&](int r, int v) {
      if constexpr (IsFast) sums[r][v] = sums[r][v] * rows[r].factor;
      sums[r][v] = sums[r][v] * V::load(block.factors + column + v * V::lanes);
    });
    const Epilogue epilogue = c.epilogue.from(column, column);
    const auto start_of = [rows](int r) { return rows[r].start; };
    if constexpr (Vectors <= 2) {
      epilogue.store(sums, c.data + column, start_of, lanes_within<V>(c.columns - column));
    } else {
      epilogue.store(sums, c.data + column, start_of, all_lanes<V>);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
