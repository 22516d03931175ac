#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>

namespace tenon::compute::inline TENON_ABI {

// A read-only view of a matrix, with its strides in elements.
template <class T>
struct Matrix {
  const T* data;
  Index rows;
  Index columns;
  Index row_stride = columns;
  Index column_stride = 1;

  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }

  Matrix some_rows(Index first, Index count) const {
    return {data + first * row_stride, count, columns, row_stride, column_stride};
  }
  Matrix some_columns(Index first, Index count) const {
    return {data + first * column_stride, rows, count, row_stride, column_stride};
  }
};

}  // namespace tenon::compute::inline TENON_ABI
