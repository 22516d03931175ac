// Reductions with a functor that has an `identity`, such as `Plus` or `Maximum`.
#pragma once

#include <tenon/compute/dispatch.hpp>
#include <tenon/compute/functors.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

template <class Functor, class V>
Lane<V> reduce_lanes(V vector) {
  if constexpr (OneLane<V>) {
    return vector.value;
  } else {
    return vector.reduced(Functor{});
  }
}

// Reduces `term(position, access)` over a row. Lanes past its end must come out as the identity.
template <class Functor, class V, class Term>
Lane<V> reduce_terms(Index count, const Term& term) {
  // Several running results hide the latency of each step, and lose fewer digits.
  constexpr Index chains = OneLane<V> ? 1 : 4;
  V results[chains];
  for (V& result : results) result = Functor::template identity<Lane<V>>;
  Index start = 0;
  for (; start + chains * V::lanes <= count; start += chains * V::lanes) {
#pragma GCC unroll 4
    for (Index i = 0; i < chains; ++i) {
      results[i] = Functor{}(results[i], term(start + i * V::lanes, Access<V, true>{V::lanes}));
    }
  }
  if constexpr (chains > 1) {
    results[0] = Functor{}(Functor{}(results[0], results[1]), Functor{}(results[2], results[3]));
    for_each_vector<V>(count - start, [&](Index i, auto access) {
      results[0] = Functor{}(results[0], term(start + i, access));
    });
  }
  return reduce_lanes<Functor>(results[0]);
}

template <class Functor, class V>
Lane<V> reduce_row(const Lane<V>* x, Index count) {
  return reduce_terms<Functor, V>(count, [&](Index i, auto access) {
    return access.load(x + i, Functor::template identity<Lane<V>>);
  });
}

// One result for each of `rows` consecutive rows.
template <class Functor>
struct ReduceRows {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index rows, Index length) {
    for (Index row = 0; row < rows; ++row)
      y[row] = reduce_row<Functor, V>(x + row * length, length);
  }
};

// One result for each of `columns` adjacent columns, whose `length` elements are `stride` apart.
template <class Functor>
struct ReduceColumns {
  template <class V>
  static void run(const Lane<V>* x, Lane<V>* y, Index columns, Index length, Index stride) {
    for (Index i = 0; i < columns; ++i) y[i] = Functor::template identity<Lane<V>>;
    // Several rows at once spare loads and stores of y.
    Index row = 0;
    for (; row + 4 <= length; row += 4) {
      const Lane<V>* line = x + row * stride;
      for_each_vector<V>(columns, [&](Index i, auto access) {
        const auto pair = [&](Index first) {
          return Functor{}(access.load(line + first * stride + i),
                           access.load(line + (first + 1) * stride + i));
        };
        access.store(Functor{}(access.load(y + i), Functor{}(pair(0), pair(2))), y + i);
      });
    }
    for (; row < length; ++row) {
      const Lane<V>* line = x + row * stride;
      for_each_vector<V>(columns, [&](Index i, auto access) {
        access.store(Functor{}(access.load(y + i), access.load(line + i)), y + i);
      });
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
