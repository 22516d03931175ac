// Products of a small dense matrix and one vector.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// y += factor * weights * matrix
struct AddWeightedRows {
  template <class V>
  static void run(const Lane<V>* weights, Lane<V> factor, const Lane<V>* matrix, Index rows,
                  Index width, Lane<V>* y) {
    for_each_vector<V>(width, [&](Index i, auto access) {
      V sum = 0;
      for (Index row = 0; row < rows; ++row)
        sum = fma(access.load(matrix + row * width + i), weights[row], sum);
      access.store(fma(sum, factor, access.load(y + i)), y + i);
    });
  }
};

// matrix += factor * the outer product of `column` and `line`
struct AddOuterProduct {
  template <class V>
  static void run(const Lane<V>* column, Lane<V> factor, const Lane<V>* line, Index rows,
                  Index width, Lane<V>* matrix) {
    for (Index row = 0; row < rows; ++row, matrix += width) {
      const V weight = factor * column[row];
      for_each_vector<V>(width, [&](Index i, auto access) {
        access.store(fma(access.load(line + i), weight, access.load(matrix + i)), matrix + i);
      });
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
