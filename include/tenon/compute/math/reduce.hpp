// Reductions with a functor that has an `identity`, such as `Plus` or `Maximum`.
#pragma once

#include <tenon/compute/math/functors.hpp>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/compute/simd/dispatch.hpp>

namespace tenon::compute::inline TENON_ABI {

// A running float sum drifts once it is far larger than its terms. So long sums go in blocks of
// this many terms, and the blocks' sums are added with more precision.
inline constexpr Index block_terms = 128;

// Whether a reduction is a float sum, and so needs blocks of `block_terms`.
template <class Functor, class T>
inline constexpr bool sums_floats = std::same_as<Functor, Plus> && std::same_as<T, float>;

namespace detail {

// Moves `part` into `total`, and leaves in `part` what rounding has dropped.
template <class V>
void carry_over(V& part, V& total) {
  const V sum = total + part;
  part = select(abs(sum) < greatest<Lane<V>>, part - (sum - total), 0);
  total = sum;
}

template <class Functor, class V>
Lane<V> reduce_lanes(V vector) {
  if constexpr (OneLane<V>) {
    return vector.value;
  } else {
    return vector.reduced(Functor{});
  }
}

template <class Functor, class V, class Term>
Lane<V> reduce_stretch(Index start, Index end, const Term& term) {
  // Several accumulators hide the latency of each step, and lose fewer digits.
  constexpr Index chains = OneLane<V> ? 1 : 4;
  V results[chains];
  for (V& result : results) result = Functor::template identity<Lane<V>>;
  for (; start + chains * V::lanes <= end; start += chains * V::lanes) {
#pragma GCC unroll 4
    for (Index i = 0; i < chains; ++i) {
      results[i] = Functor{}(results[i], term(start + i * V::lanes, Access<V, true>{V::lanes}));
    }
  }
  if constexpr (chains > 1) {
    results[0] = Functor{}(Functor{}(results[0], results[1]), Functor{}(results[2], results[3]));
    for_each_vector<V>(end - start, [&](Index i, auto access) {
      results[0] = Functor{}(results[0], term(start + i, access));
    });
  }
  return reduce_lanes<Functor>(results[0]);
}

// Reduces `term(position, access)` over a row. Lanes past its end must come out as the identity.
template <class Functor, class V, class Term>
Lane<V> reduce_terms(Index count, const Term& term) {
  if constexpr (sums_floats<Functor, Lane<V>>) {
    constexpr Index block = block_terms * V::lanes;
    double total = 0;
    for (Index start = 0; start < count; start += block)
      total += reduce_stretch<Plus, V>(start, count - start < block ? count : start + block, term);
    return static_cast<float>(total);
  } else {
    return reduce_stretch<Functor, V>(0, count, term);
  }
}

template <class Functor, class V>
Lane<V> reduce_row(const Lane<V>* x, Index count) {
  return reduce_terms<Functor, V>(count, [&](Index i, auto access) {
    return access.load(x + i, Functor::template identity<Lane<V>>);
  });
}

}  // namespace detail

// One result for each of `rows` consecutive rows.
template <class Functor>
struct ReduceRows {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index rows, Index length) {
    // For so few terms, a scalar loop is faster than a horizontal reduction.
    if (length > 0 && length <= 6) {
      for (Index row = 0; row < rows; ++row, x += length) {
        Scalar<Lane<V>> result = Functor::template identity<Lane<V>>;
        for (Index i = 0; i < length; ++i) result = Functor{}(result, Scalar<Lane<V>>{x[i]});
        y[row] = result.value;
      }
      return;
    }
    for (Index row = 0; row < rows; ++row)
      y[row] = detail::reduce_row<Functor, V>(x + row * length, length);
  }
};

// One result for each of `columns` adjacent columns, whose `length` elements are `stride` apart.
template <class Functor>
struct ReduceColumns {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index columns, Index length, Index stride) {
    for (Index i = 0; i < columns; ++i) y[i] = Functor::template identity<Lane<V>>;
    // Four rows at once save loads and stores of y.
    Index row = 0;
    for (; row + 4 <= length; row += 4) {
      const Lane<V>* line = x + row * stride;
      const auto add_rows = [=](Index i, auto access) {
        const auto pair = [&](Index first) {
          return Functor{}(access.load(line + first * stride + i),
                           access.load(line + (first + 1) * stride + i));
        };
        access.store(Functor{}(access.load(y + i), Functor{}(pair(0), pair(2))), y + i);
      };
      if constexpr (std::same_as<Lane<V>, double>) {
        for_each_independent<4>(columns, [=](Index i) { add_rows(i, detail::Access<V, true>{1}); });
      } else {
        for_each_vector<V>(columns, add_rows);
      }
    }
    for (; row < length; ++row) {
      const Lane<V>* line = x + row * stride;
      for_each_vector<V>(columns, [&](Index i, auto access) {
        access.store(Functor{}(access.load(y + i), access.load(line + i)), y + i);
      });
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
