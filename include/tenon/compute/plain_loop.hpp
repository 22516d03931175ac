// A loop over plain values that the compiler vectorises even at -O2, for code without a routine of
// its own.
#pragma once

#include <concepts>
#include <cstdint>
#include <tenon/core/build.hpp>
#include <tenon/core/text.hpp>

namespace tenon::compute::inline TENON_ABI {

// Calls `body(i)` for each i in [0, count), in a loop that the compiler vectorises. No call may
// read what another writes. `Block` elements of the narrowest type must fill whole vectors.
template <Index Block = 16, class Body>
void for_each_independent(Index count, Body body) {
  Index i = 0;
  for (; i + Block <= count; i += Block) {
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (Index k = 0; k < Block; ++k) body(i + k);
  }
  for (; i < count; ++i) body(i);
}

// Views bools as bytes, and other types unchanged. Compilers do not vectorise loads of bool.
template <class T>
auto* as_numbers(const T* values) {
  return reinterpret_cast<const std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>*>(
      values);
}

}  // namespace tenon::compute::inline TENON_ABI
