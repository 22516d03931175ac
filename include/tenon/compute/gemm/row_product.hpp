// One row times a matrix that is not packed, where packing would cost more than the product.
#pragma once

#include <tenon/compute/gemm/matrix.hpp>
#include <tenon/compute/math/reduce.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// y = alpha * a * b, or y += that.
struct RowProduct {
  static bool takes(const Matrix<float>& b) { return b.column_stride == 1 || b.row_stride == 1; }

  template <class V>
  static void run(const float* a, const Matrix<float>* b, float alpha, bool adds, float* y) {
    if (b->column_stride != 1 || (b->columns == 1 && b->row_stride == 1)) {
      for (Index j = 0; j < b->columns; ++j) {
        const float* column = b->data + j * b->column_stride;
        const float sum = detail::reduce_terms<Plus, V>(b->rows, [&](Index k, auto access) {
          return access.load(a + k) * access.load(column + k);
        });
        y[j] = alpha * sum + (adds ? y[j] : 0);
      }
      return;
    }
    if (!adds)
      for_each_vector<V>(b->columns, [&](Index j, auto access) { access.store(0, y + j); });
    // Whole rows are read in memory order. Four at once save loads and stores of y.
    constexpr int together = 4;
    Index k = 0;
    for (; k + together <= b->rows; k += together) add_rows<V, together>(a, *b, k, alpha, y);
    for (; k < b->rows; ++k) add_rows<V, 1>(a, *b, k, alpha, y);
  }

 private:
  template <class V, int Rows>
  static void add_rows(const float* a, const Matrix<float>& b, Index first, float alpha, float* y) {
    V factors[Rows];
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) factors[r] = alpha * a[first + r];
    const Index stride = b.row_stride;
    const float* rows = b.data + first * stride;
    for_each_vector<V>(b.columns, [&](Index j, auto access) {
      V sum = access.load(y + j);
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r) sum = fma(factors[r], access.load(rows + r * stride + j), sum);
      access.store(sum, y + j);
    });
  }
};

// y = alpha * a * b, in parallel. The split does not depend on the thread count, since a part of
// one column may be summed in a different order.
inline void multiply_row(const Threads& threads, RoutinePointer<RowProduct> routine, const float* a,
                         const Matrix<float>& b, float alpha, float* y) {
  const Index part =
      std::max<Index>(256, round_up((Index{1} << 16) / std::max<Index>(b.rows, 1), 64));
  threads.for_each(divide_up(b.columns, part), [&](Index task, int) {
    const Matrix<float> some = b.some_columns(task * part, std::min(part, b.columns - task * part));
    routine(a, &some, alpha, false, y + task * part);
  });
}

}  // namespace tenon::compute::inline TENON_ABI
