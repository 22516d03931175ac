// The register tiles of products with so few columns that they would leave most of a vector empty.
// Each column is a panel of its own, and the vectors run along the depth.
#pragma once

#include <tenon/compute/gemm/gemm_block.hpp>
#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

struct DotTiles {
  using Element = float;
  static constexpr std::string_view name = "fp32-dots";
  static constexpr int depth_step = 1;
  template <class Set>
  static constexpr Index tile_rows = 4;
  template <class Set>
  static constexpr Index panel_columns = 1;
  template <class Set>
  static constexpr Index tile_panels = 4;

  template <class V>
  static void run(const GemmBlock* block) {
    if constexpr (!OneLane<V>) {
      const Index columns = block->output.columns;
      for (Index row = 0; row < std::ssize(block->rows); row += rows) {
        for (Index column = 0; column < columns; column += 2) {
          if (column + 1 < columns) {
            tile<V, 2>(*block, row, column);
          } else {
            tile<V, 1>(*block, row, column);
          }
        }
      }
    }
  }

 private:
  static constexpr int rows = 4;

  template <class V, int Columns>
  static void tile(const GemmBlock& block, Index row, Index column) {
    const Index last_row = std::ssize(block.rows) - 1;
    const Index panel_words = block.panel_bytes / Index{sizeof(float)};
    const float* b = reinterpret_cast<const float*>(block.weights) + column * panel_words;
    V sums[rows][Columns];
    const float* a[rows];
#pragma GCC unroll 4
    for (int r = 0; r < rows; ++r) {
      a[r] = block.rows[std::min(row + r, last_row)];
#pragma GCC unroll 2
      for (int j = 0; j < Columns; ++j) sums[r][j] = 0;
    }
    for (const Index offset : block.run_offsets) {
      for_each_vector<V>(block.run_length, [&](Index k, auto access) {
        V weights[Columns];
#pragma GCC unroll 2
        for (int j = 0; j < Columns; ++j) weights[j] = access.load(b + j * panel_words + k);
#pragma GCC unroll 4
        for (int r = 0; r < rows; ++r) {
          const V values = access.load(a[r] + offset + k);
#pragma GCC unroll 2
          for (int j = 0; j < Columns; ++j) sums[r][j] = fma(values, weights[j], sums[r][j]);
        }
      });
      b += block.run_length;
    }
    const GemmOutput& c = block.output;
#pragma GCC unroll 4
    for (int r = 0; r < rows; ++r) {
#pragma GCC unroll 2
      for (int j = 0; j < Columns; ++j) {
        if (row + r > last_row) return;
        const Index at = (row + r) * c.stride + column + j;
        Scalar<float> sum[1][1]{{sums[r][j].reduced(Plus{})}};
        c.epilogue.from(column + j, at)
            .store(
                sum, c.data + at, [](int) { return 0; },
                [](int) { return Access<Scalar<float>, true>{1}; });
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
