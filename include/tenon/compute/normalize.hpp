#pragma once

#include <tenon/compute/reduce.hpp>

namespace tenon::compute::inline TENON_ABI {

template <class T>
struct Moments {
  T mean;
  T variance;
};

// Both passes sum differences, since a large mean would swamp the digits that matter.
struct RowMoments {
  template <class V>
  static void run(const Lane<V>* x, Index length, Moments<Lane<V>>* moments) {
    using T = Lane<V>;
    const T first = length > 0 ? x[0] : 0;
    const T excess = reduce_terms<Plus, V>(
        length, [&](Index i, auto access) { return access.load(x + i, first) - first; });
    const T mean = first + excess / static_cast<T>(length);
    const T squares = reduce_terms<Plus, V>(length, [&](Index i, auto access) {
      const V deviation = access.load(x + i, mean) - mean;
      return deviation * deviation;
    });
    *moments = {mean, squares / static_cast<T>(length)};
  }
};

// y = (x - mean) * factor * scale + bias, where `bias` may be null and `y` may be `x`.
struct NormalizeRow {
  template <class V>
  static void run(const Lane<V>* x, Lane<V> mean, Lane<V> factor, const Lane<V>* scale,
                  const Lane<V>* bias, Lane<V>* y, Index length) {
    for_each_vector<V>(length, [&](Index i, auto access) {
      const V normal = (access.load(x + i) - mean) * factor;
      access.store(fma(normal, access.load(scale + i), bias ? access.load(bias + i) : V{0}), y + i);
    });
  }
};

}  // namespace tenon::compute::inline TENON_ABI
