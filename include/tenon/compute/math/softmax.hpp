#pragma once

#include <tenon/compute/math/reduce.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// A maximum that may pass over a NaN, which spoils a softmax's total anyway.
struct Peak : Maximum {
  template <class V>
  V operator()(V a, V b) const {
    return max(a, b);
  }
};

}  // namespace detail

// Softmax, or its logarithm, of each of `rows` consecutive rows. `y` may be `x`.
template <bool Logarithm>
struct SoftmaxRows {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index rows, Index length) {
    using T = Lane<V>;
    for (Index row = 0; row < rows; ++row, x += length, y += length) {
      const V peak = detail::reduce_row<detail::Peak, V>(x, length);
      const T total = detail::reduce_terms<Plus, V>(length, [&](Index i, auto access) {
        const V weight = exp_nonpositive(access.load(x + i, least<T>) - peak);
        if constexpr (!Logarithm) access.store(weight, y + i);
        return weight;
      });
      const V adjustment = Logarithm ? std::log(total) : 1 / total;
      for_each_vector<V>(length, [&](Index i, auto access) {
        access.store(
            Logarithm ? access.load(x + i) - peak - adjustment : access.load(y + i) * adjustment,
            y + i);
      });
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
