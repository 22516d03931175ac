// Reduces many vectors at once, which is far cheaper than reducing each one's lanes by itself.
#pragma once

#include <tenon/compute/simd/dispatch.hpp>
#include <utility>

namespace tenon::compute::inline TENON_ABI::detail {

// Lane i of the result combines all the lanes of `vectors[i]`.
template <class Functor, class V, int Count = V::lanes>
V reduce_each(const V* vectors) {
  if constexpr (Count == 1) {
    return *vectors;
  } else {
    const auto a = reduce_each<Functor, V, Count / 2>(vectors).bits();
    const auto b = reduce_each<Functor, V, Count / 2>(vectors + Count / 2).bits();
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return Functor{}(V::from_bits(__builtin_shufflevector(a, b, (2 * I)...)),
                       V::from_bits(__builtin_shufflevector(a, b, (2 * I + 1)...)));
    }(std::make_integer_sequence<int, V::lanes>{});
  }
}

}  // namespace tenon::compute::inline TENON_ABI::detail
