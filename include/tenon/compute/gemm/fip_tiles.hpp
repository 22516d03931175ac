// The vector routine of `Fip`, which multiplies some rows tile by tile.
#pragma once

#include <tenon/compute/gemm/fip_rows.hpp>
#include <tenon/compute/gemm/gemm_tiles.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// These two are assembly on x86. The compiler would otherwise pick the float broadcast, which
// occupies an adder port on AMD's cores, and would move the accumulators between registers.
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
      constexpr Index width = 2 * V::lanes;
      static_assert(V::Set::tile.vectors == 2 && HasMasks<V>);
      FipRows rows;
      rows.prepare<V>(*block);
      const Index count = std::ssize(block->rows);
      const GemmOutput& c = block->output;
      // Each tile of a panel prefetches a share of the next panel.
      const Index step =
          std::min(divide_up(fip_period * width / fetches, divide_up(count, fip_group)), V::lanes);

      // An activation follows while the output is in the cache.
      constexpr Index together = 256;
      for (Index first = 0; first < c.columns; first += together) {
        const Index end = std::min(first + together, c.columns);
        for (Index column = first; column < end; column += width) {
          const Index next = column + width;
          Panel panel{block->weights + column / width * block->panel_floats, column, step,
                      next < c.columns ? block->weights + next / width * block->panel_floats
                                       : block->next_weights};
          c.columns - column > V::lanes ? all_rows<V, 2>(*block, rows, panel)
                                        : all_rows<V, 1>(*block, rows, panel);
        }
        c.epilogue.activate(c.data + first, count, end - first, c.stride);
      }
    }
  }

 private:
  // Prefetches per `fip_period` steps of the depth.
  static constexpr Index fetches = 3;

  struct Panel {
    const float* weights;
    Index column;
    Index fetch_step;
    const float* fetch;
  };

  template <class V, int Vectors>
  static void all_rows(const FipBlock& block, const FipRows& rows, Panel& panel) {
    sweep<V, fip_group, Vectors, true>(block, rows, 0, rows.fast, panel);
    for (Index first = rows.first_plain, end = 0; first < rows.places; first = end) {
      end = (first / fip_group + 1) * fip_group;
      sweep<V, fip_group, Vectors, false>(block, rows, first, end, panel);
    }
  }

  template <class V, int Rows, int Vectors, bool IsFast>
  static void sweep(const FipBlock& block, const FipRows& rows, Index first, Index end,
                    Panel& panel) {
    for (; first + Rows <= end; first += Rows) {
      tile<V, Rows, Vectors, IsFast>(block, rows.copy_at(first), rows.rows + first, panel);
      panel.fetch += panel.fetch_step * block.length / (fip_period / fetches);
    }
    if constexpr (Rows > 1) sweep<V, Rows / 2, Vectors, IsFast>(block, rows, first, end, panel);
  }

  // Out of line, so that nothing else competes for its registers.
  template <class V, int Rows, int Vectors, bool IsFast>
  [[gnu::noinline, gnu::flatten]] static void tile(const FipBlock& block, const float* a,
                                                   const FipRow* rows, const Panel& panel) {
    constexpr Index width = 2 * V::lanes;
    const Index column = panel.column;
    const auto for_each_sum = [](const auto& visit) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v) visit(r, v);
      }
    };
    V sums[Rows][Vectors];
    for_each_sum([&](int r, int v) {
      sums[r][v] = IsFast ? -V::load(block.corrections + column + v * V::lanes) -
                                broadcast_from<V>(&rows[r].correction)
                          : 0;
    });
    const GemmOutput& c = block.output;
    // Prefetch the output, which is seldom in the cache. A long sum hides the latency.
    if (block.length >= 96 && Rows > 1) {
      const float* residual = c.epilogue.residual;
      for_each_sum([&](int r, int v) {
        const Index at = rows[r].start + column + v * V::lanes;
        __builtin_prefetch(c.data + at, 1);
        if (residual != nullptr) __builtin_prefetch(residual + at);
      });
    }

    const float* b = panel.weights;
    // Adds depth step `plain` plainly and, unless `pair` is negative, steps `pair` and `pair + 1`
    // as a fast pair.
    const auto take = [&](Index plain, Index pair) {
      V weights[3][Vectors];
#pragma GCC unroll 2
      for (int v = 0; v < Vectors; ++v) {
        weights[2][v] = V::load(b + plain * width + v * V::lanes);
        weights[0][v] = V::load(b + std::max<Index>(pair, 0) * width + v * V::lanes);
        weights[1][v] = V::load(b + (pair + 1) * width + v * V::lanes);
      }
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const float* row = a + r * fip_chunk;
        const V value = broadcast_from<V>(row + plain);
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v) add_product(sums[r][v], value, weights[2][v]);
        if (pair < 0) continue;
        const V first = broadcast_from<V>(row + pair);
        const V second = broadcast_from<V>(row + pair + 1);
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v) {
          if (pair == 0) add_product(sums[r][v], first + weights[1][v], weights[0][v] + second);
          if (pair > 0) add_product(sums[r][v], first - weights[1][v], weights[0][v] - second);
        }
      }
    };
    const float* fetch = panel.fetch;
    const Index fetch_step = panel.fetch_step;
    for (Index left = block.length; left > 0; left -= fip_chunk, a += (fip_group - 1) * fip_chunk) {
      Index steps = std::min(left, fip_chunk);
      for (; steps >= fip_period; steps -= fip_period, a += fip_period, b += fip_period * width) {
#pragma GCC unroll 3
        for (Index i = 0; i < fetches && Rows > 1; ++i, fetch += fetch_step)
          __builtin_prefetch(fetch, 0, 2);
        if constexpr (IsFast) {
          take(2, 0);
          take(3, 4);
        } else {
#pragma GCC unroll 2
          for (Index k = 0; k < fip_period; ++k) take(k, -1);
        }
      }
      for (; steps > 0; --steps, ++a, b += width) take(0, -1);
    }

    for_each_sum([&](int r, int v) {
      if constexpr (IsFast) sums[r][v] = sums[r][v] * rows[r].factor;
      sums[r][v] = sums[r][v] * V::load(block.factors + column + v * V::lanes);
    });
    c.epilogue.from(column, column)
        .store(
            sums, c.data + column, [rows](int r) { return rows[r].start; },
            lanes_within<V>(c.columns - column));
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
