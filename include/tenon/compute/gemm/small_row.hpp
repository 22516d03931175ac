// One row times a small matrix that `Gemm::fp32` has packed. Setting up `Gemm`'s tiles would take
// as long as the product. The sums are in the same order as there, so the bits are the same.
#pragma once

#include <tenon/compute/gemm/gemm_block.hpp>
#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// The routine for one row times a small packed matrix. It gives the same bits as `Gemm::fp32`.
struct SmallRow {
  static bool takes(Index depth, Index columns) { return depth <= 128 && columns <= 32; }

  // Leaves the epilogue's activation to the caller.
  template <class V>
  static void run(const float* a, Index depth, const float* panels, const GemmOutput* c) {
    if constexpr (!OneLane<V>) {
      constexpr int vectors = 32 / V::lanes;
      if (c->columns > 16) return multiply<V, vectors>(a, depth, panels, *c);
      multiply<V, vectors / 2>(a, depth, panels, *c);
    }
  }

 private:
  template <class V, int Vectors>
  static void multiply(const float* a, Index depth, const float* panels, const GemmOutput& c) {
    constexpr Index width = V::Set::tile.vectors * V::lanes;
    V sums[Vectors];
    const float* weights[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      // A vector beyond the matrix repeats the first, and is not stored.
      const Index column = v * V::lanes < c.columns ? v * V::lanes : 0;
      weights[v] = panels + column / width * width * depth + column % width;
      sums[v] = 0;
    }
#pragma GCC unroll 4
    for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v)
        sums[v] = fma(a[k], V::load(weights[v] + k * width), sums[v]);
    }
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) {
      const Index column = v * V::lanes;
      const auto store = [&](auto access) {
        V sum[1][1]{{sums[v]}};
        c.epilogue.from(column, column)
            .store(
                sum, c.data + column, [](int) { return 0; }, [&](int) { return access; });
      };
      // Store forwarding to the next layer works for a whole vector, but not for a masked store.
      if (column + V::lanes <= c.columns) {
        store(detail::Access<V, true>{V::lanes});
      } else if (column < c.columns) {
        store(detail::Access<V, false>{c.columns - column});
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
