// Products of double matrices, with any strides. They are rare, so B is packed a piece at a time,
// as it is needed.
#pragma once

#include <cstring>
#include <tenon/compute/gemm/matrix.hpp>
#include <tenon/compute/simd/dispatch.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// The product of two double matrices with any strides.
class DoubleGemm {
 public:
  explicit DoubleGemm(const Cpu& cpu) : run_{resolve<Block>(cpu)} {}

  // c = a * b, with `c` dense.
  void operator()(const Threads& threads, const Matrix<double>& a, const Matrix<double>& b,
                  double* c) const {
    constexpr Index side = 192;
    const Index across = divide_up(b.columns, side);
    threads.for_each(divide_up(a.rows, side) * across, [&](Index task, int) {
      const Index row = task / across * side;
      const Index column = task % across * side;
      const Matrix<double> rows = a.some_rows(row, std::min(side, a.rows - row));
      const Matrix<double> columns = b.some_columns(column, std::min(side, b.columns - column));
      run_(&rows, &columns, c + row * b.columns + column, b.columns);
    });
  }

 private:
  struct Block {
    static constexpr int tile_rows = 6;
    static constexpr Index longest = 128;

    template <class V>
    static void run([[maybe_unused]] const Matrix<double>* a,
                    [[maybe_unused]] const Matrix<double>* b, [[maybe_unused]] double* c,
                    [[maybe_unused]] Index stride) {
#ifdef TENON_VECTOR_ISA
      if constexpr (!OneLane<V>) {
        using D = Vec<double, typename V::Set>;
        constexpr Index width = 2 * D::lanes;
        alignas(64) double panel[longest][width];
        for (Index first = 0; first < b->rows || first == 0; first += longest) {
          const Index depth = std::min(longest, b->rows - first);
          for (Index column = 0; column < b->columns; column += width) {
            const Index count = std::min(width, b->columns - column);
            for (Index k = 0; k < depth; ++k) {
              const double* from =
                  b->data + (first + k) * b->row_stride + column * b->column_stride;
              if (count == width && b->column_stride == 1) {
                std::memcpy(panel[k], from, sizeof panel[k]);
              } else {
                for (Index j = 0; j < width; ++j)
                  panel[k][j] = j < count ? from[j * b->column_stride] : 0;
              }
            }
            for (Index row = 0; row < a->rows; row += tile_rows)
              tile<D>(a->some_rows(row, std::min<Index>(tile_rows, a->rows - row))
                          .some_columns(first, depth),
                      panel[0], first > 0, c + row * stride + column, stride, count);
          }
        }
      }
#endif
    }

    template <class D>
    static void tile(const Matrix<double>& a, const double* panel, bool adds, double* c,
                     Index stride, Index columns) {
      D sums[tile_rows][2];
      const double* rows[tile_rows];
#pragma GCC unroll 6
      for (int r = 0; r < tile_rows; ++r) {
        rows[r] = a.data + std::min<Index>(r, a.rows - 1) * a.row_stride;
        sums[r][0] = sums[r][1] = 0;
      }
      for (Index k = 0; k < a.columns; ++k, panel += 2 * D::lanes) {
#pragma GCC unroll 6
        for (int r = 0; r < tile_rows; ++r) {
          const D factor = rows[r][k * a.column_stride];
          sums[r][0] = fma(factor, D::load(panel), sums[r][0]);
          sums[r][1] = fma(factor, D::load(panel + D::lanes), sums[r][1]);
        }
      }
      double results[tile_rows][2 * D::lanes];
#pragma GCC unroll 12
      for (int i = 0; i < 2 * tile_rows; ++i)
        sums[i / 2][i % 2].store(&results[i / 2][i % 2 * D::lanes]);
      for (Index r = 0; r < a.rows; ++r, c += stride) {
        Index j = 0;
        for (; j + D::lanes <= columns; j += D::lanes)
          (D::load(&results[r][j]) + (adds ? D::load(c + j) : 0)).store(c + j);
        for (; j < columns; ++j) c[j] = results[r][j] + (adds ? c[j] : 0);
      }
    }
  };

  void (*run_)(const Matrix<double>*, const Matrix<double>*, double*, Index);
};

}  // namespace tenon::compute::inline TENON_ABI
