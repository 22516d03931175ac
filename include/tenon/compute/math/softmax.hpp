#pragma once

#include <tenon/compute/math/elementary.hpp>
#include <tenon/compute/math/reduce.hpp>
#include <tenon/compute/math/short_rows.hpp>

namespace tenon::compute::inline TENON_ABI {

namespace detail {

// A cheaper max that may drop a NaN. A softmax's sum becomes NaN anyway.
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
    if constexpr (!OneLane<V>) {
      if (length <= longest_short_row) {
        return for_short_rows<V>(x, y, rows, length, [length](V* columns) {
          V peak = columns[0];
          for (Index i = 1; i < length; ++i) peak = max(peak, columns[i]);
          V total = 0;
          for (Index i = 0; i < length; ++i) {
            const V weight = exp_nonpositive(columns[i] - peak);
            columns[i] = Logarithm ? columns[i] - peak : weight;
            total = total + weight;
          }
          const V adjustment = Logarithm ? log(total) : total;
          for (Index i = 0; i < length; ++i)
            columns[i] = Logarithm ? columns[i] - adjustment : columns[i] / adjustment;
        });
      }
    }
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
