// The register tiles of products whose multiplications are float.
#pragma once

#include <tenon/compute/gemm/gemm_block.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/compute/simd/half_lanes.hpp>
#include <tenon/core/float16.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

// How a panel stores B. `load` reads one vector of row `Row` among `depth_step` interleaved rows.
struct FloatWeights {
  using Element = float;
  static constexpr std::string_view name = "fp32";
  static constexpr int depth_step = 1;

  template <class V, int Row>
  static V load(const float* words) {
    return V::load(words);
  }
};

// Two rows share each 32-bit word, so widening is one shift or one mask.
struct WidenedBf16Weights {
  using Element = BFloat16;
  static constexpr std::string_view name = "bf16-widened";
  static constexpr int depth_step = 2;

  template <class V, int Row>
  static V load(const float* words) {
    const auto pairs = V::load(words).bits();
    return V::from_bits(Row == 0 ? pairs << 16 : pairs & 0xffff0000U);
  }
};

// Two rows are interleaved, one vector at a time.
struct WidenedFloat16Weights {
  using Element = Float16;
  static constexpr std::string_view name = "fp16-widened";
  static constexpr int depth_step = 2;

  template <class V, int Row>
  static V load(const float* words) {
    return load_halves<V>(reinterpret_cast<const Float16*>(words) + Row * V::lanes);
  }
};

// For `Epilogue::store`.
template <class V>
inline constexpr auto all_lanes = [](int) { return Access<V, true>{V::lanes}; };
template <class V>
auto lanes_within(Index columns) {
  return [columns](int v) {
    return Access<V, false>{std::clamp<Index>(columns - v * V::lanes, 0, V::lanes)};
  };
}

// Finishes a tile that is in memory, as one at the right edge of C is. Kept out of line, since
// every tile shape shares it.
template <class V>
[[gnu::noinline, gnu::flatten]] void store_spilled_tile(const GemmOutput& c, const float* tile,
                                                        Index tile_stride, Index row, Index rows,
                                                        Index column, Index columns) {
  for (Index r = 0; r < rows; ++r) {
    for_each_vector<V>(columns, [&](Index i, auto access) {
      const Index at = (row + r) * c.stride + column + i;
      V sums[1][1]{{V::load(tile + r * tile_stride + i)}};
      c.epilogue.from(column + i, at)
          .store(
              sums, c.data + at, [](int) { return 0; }, [&](int) { return access; });
    });
  }
}

template <class Weights>
struct FloatTiles : Weights {
  template <class Set>
  static constexpr Index tile_rows = Set::tile.rows;
  template <class Set>
  static constexpr Index panel_columns =
      Set::tile.vectors * Set::vector_bytes / Index{sizeof(float)};
  template <class Set>
  static constexpr Index tile_panels = HasWideTile<Set> ? 2 : 1;

  template <class V>
  static void run(const GemmBlock* block) {
    if constexpr (!OneLane<V>) {
      constexpr int tall = V::Set::tile.rows;
      constexpr int vectors = V::Set::tile.vectors;
      constexpr Index width = panel_columns<typename V::Set>;
      const Index rows = std::ssize(block->rows);
      const Index columns = block->output.columns;
      Index column = 0;
      if (rows == 1) {
        // One row has too few accumulators to hide the FMA latency, so it takes more panels.
        constexpr int panels = 8 / vectors;
        for (; column + panels * width <= columns; column += panels * width) {
          tile<V, 1, panels * vectors>(*block, 0, column, block->weights, 0);
        }
        if (column + 2 * width <= columns) {
          tile<V, 1, 2 * vectors>(*block, 0, column, block->weights, 0);
          column += 2 * width;
        }
        for (; column < columns; column += width) {
          if (columns - column <= width / 2)
            return tile<V, 1, vectors / 2>(*block, 0, column, block->weights, 0);
          tile<V, 1, vectors>(*block, 0, column, block->weights, 0);
        }
        return;
      }
      const Index steps =
          std::ssize(block->run_offsets) * (block->run_length / Weights::depth_step);
      const auto any_tile = [&](Index row, Index left, const std::byte* ahead, Index step) {
        if (columns - left <= width / 2 && rows - row >= tall) {
          tile<V, tall, vectors / 2>(*block, row, left, ahead, step);
        } else {
          tile_of_height<V, tall, vectors>(rows - row, *block, row, left, ahead, step);
        }
      };
      if (rows > 8 * tall && steps * columns <= 8192) {
        // Weights this small stay in the cache, so go row by row, which writes the output in order.
        for (Index row = 0; row < rows; row += tall) {
          for (column = 0; column < columns; column += width)
            any_tile(row, column, block->weights, 0);
        }
        return;
      }
      // Each tile of the current panels prefetches a share of the next ones.
      const auto sweep = [&](Index panels, Index height, const auto& tile_at) {
        const Index share = divide_up(width * Index{sizeof(float)}, divide_up(rows, height));
        const Index next = column + panels * width;
        const std::byte* ahead = next < columns ? block->weights + next / width * block->panel_bytes
                                                : block->next_weights;
        for (Index row = 0; row < rows; row += height, ahead += share * steps)
          tile_at(row, column, ahead, share);
      };
      if constexpr (HasWideTile<typename V::Set>) {
        constexpr int height = V::Set::wide_tile.rows;
        const auto wide_tile = [&](Index row, Index left, const std::byte* ahead, Index step) {
          tile_of_height<V, height, V::Set::wide_tile.vectors>(rows - row, *block, row, left, ahead,
                                                               step);
        };
        for (; column + 2 * width <= columns; column += 2 * width) sweep(2, height, wide_tile);
      }
      for (; column < columns; column += width) sweep(1, tall, any_tile);
    }
  }

 private:
  template <class V, int Rows, int Vectors, class... Args>
  static void tile_of_height(Index rows, const Args&... args) {
    if constexpr (Rows > 1) {
      if (rows < Rows) return tile_of_height<V, Rows - 1, Vectors>(rows, args...);
    }
    tile<V, Rows, Vectors>(args...);
  }

  // Out of line, so that nothing else competes for its registers.
  template <class V, int Rows, int Vectors>
  [[gnu::noinline, gnu::flatten]] static void tile(const GemmBlock& block, Index row, Index column,
                                                   const std::byte* prefetch, Index prefetch_step) {
    constexpr int per_panel = V::Set::tile.vectors;
    constexpr Index width = per_panel * V::lanes;
    const Index panel_words = block.panel_bytes / Index{sizeof(float)};
    const float* b = reinterpret_cast<const float*>(block.weights) + column / width * panel_words;

    V sums[Rows][Vectors];
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      a[r] = block.rows[row + r];
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) sums[r][v] = 0;
    }

    // Prefetch the output, which is seldom in the cache. A long sum hides the latency.
    if (block.run_length >= 128 && Rows > 1) {
      const GemmOutput& c = block.output;
      const float* residual = c.epilogue.residual;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (Index i = 0; i < Vectors * V::lanes; i += 16) {
          __builtin_prefetch(c.data + (row + r) * c.stride + column + i, 1);
          if (residual != nullptr) __builtin_prefetch(residual + (row + r) * c.stride + column + i);
        }
      }
    }

    const auto weights_at = [&](int v) {
      return b + v / per_panel * panel_words + v % per_panel * V::lanes;
    };
    const auto accumulate = [&]<int Row>(std::integral_constant<int, Row>, Index k) {
      V weights[Vectors];
#pragma GCC unroll 16
      for (int v = 0; v < Vectors; ++v) weights[v] = Weights::template load<V, Row>(weights_at(v));
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const V factor = a[r][k + Row];
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) sums[r][v] = fma(factor, weights[v], sums[r][v]);
      }
    };
    for (const Index offset : block.run_offsets) {
      const Index end = offset + block.run_length - (Weights::depth_step - 1);
      Index k = offset;
#pragma GCC unroll 2
      for (; k < end; k += Weights::depth_step, b += width, prefetch += prefetch_step) {
        if constexpr (Rows > 1) __builtin_prefetch(prefetch, 0, 2);
        if constexpr (Rows > 1 && Vectors > per_panel) {
          __builtin_prefetch(prefetch + block.panel_bytes, 0, 2);
          // Intel's hardware prefetcher does not bring two panels from L2 in time.
#pragma GCC unroll 4
          for (int v = 0; v < Vectors; ++v) __builtin_prefetch(weights_at(v) + 8 * width);
        }
        accumulate(std::integral_constant<int, 0>{}, k);
        if constexpr (Weights::depth_step == 2) accumulate(std::integral_constant<int, 1>{}, k);
      }
      if (Weights::depth_step == 2 && k == end) accumulate(std::integral_constant<int, 0>{}, k);
    }

    const GemmOutput& c = block.output;
    const Index at = row * c.stride + column;
    const auto start_of = [stride = c.stride](int r) { return r * stride; };
    if constexpr (HasMasks<V> && Vectors <= per_panel) {
      c.epilogue.from(column, at)
          .store(sums, c.data + at, start_of, lanes_within<V>(c.columns - column));
    } else if (Vectors > per_panel || column + Vectors * V::lanes <= c.columns) {
      c.epilogue.from(column, at).store(sums, c.data + at, start_of, all_lanes<V>);
    } else {
      float spilled[Rows][Vectors * V::lanes];
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
        for (int v = 0; v < Vectors; ++v) sums[r][v].store(&spilled[r][v * V::lanes]);
      }
      store_spilled_tile<V>(c, spilled[0], Vectors * V::lanes, row, Rows, column,
                            c.columns - column);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
