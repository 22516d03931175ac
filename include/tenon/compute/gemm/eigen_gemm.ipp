#pragma once

#include <Eigen/Core>
#include <tenon/compute/gemm/eigen_gemm.hpp>

namespace tenon::compute::inline TENON_ABI {

template <class T>
void eigen_multiply(const Threads& threads, const Matrix<T>& a, const Matrix<T>& b, T* c) {
  // Eigen allocates for a product unless it knows a bound on the sizes.
  constexpr int side = 48;
  using Block = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, side, side>;
  const auto block_of = [](const Matrix<T>& matrix, Index row, Index column) {
    Block block(std::min<Index>(side, matrix.rows - row),
                std::min<Index>(side, matrix.columns - column));
    for (Index i = 0; i < block.rows(); ++i) {
      const T* line = matrix.data + (row + i) * matrix.row_stride + column * matrix.column_stride;
      for (Index j = 0; j < block.cols(); ++j) block(i, j) = line[j * matrix.column_stride];
    }
    return block;
  };
  const Index across = divide_up(b.columns, side);
  threads.for_each(divide_up(a.rows, side) * across, [&](Index task, int) {
    const Index row = task / across * side;
    const Index column = task % across * side;
    Block sum =
        Block::Zero(std::min<Index>(side, a.rows - row), std::min<Index>(side, b.columns - column));
    for (Index k = 0; k < a.columns; k += side)
      sum.noalias() += block_of(a, row, k) * block_of(b, k, column);
    for (Index i = 0; i < sum.rows(); ++i)
      std::copy_n(&sum(i, 0), sum.cols(), c + (row + i) * b.columns + column);
  });
}

#ifdef TENON_LINKED_ISAS
template void eigen_multiply(const Threads&, const Matrix<std::uint32_t>&,
                             const Matrix<std::uint32_t>&, std::uint32_t*);
template void eigen_multiply(const Threads&, const Matrix<std::uint64_t>&,
                             const Matrix<std::uint64_t>&, std::uint64_t*);
#endif
}  // namespace tenon::compute::inline TENON_ABI
