// Elementwise steps that several operators and routines share.
#pragma once

#include <tenon/compute/math/vector_math.hpp>

namespace tenon::compute::inline TENON_ABI {

// a + b. Like `Times`, `Maximum` and `Minimum`, it has an `identity` for reductions.
struct Plus {
  template <class T>
  static constexpr T identity{};

  template <class V>
  V operator()(V a, V b) const {
    return a + b;
  }
};

// a * b.
struct Times {
  template <class T>
  static constexpr T identity{1};

  template <class V>
  V operator()(V a, V b) const {
    return a * b;
  }
};

// max(a, b). A NaN in either operand gives NaN.
struct Maximum {
  template <class T>
  static constexpr T identity = least<T>;

  template <class V>
  V operator()(V a, V b) const {
    return select(b == b, max(a, b), b);  // NOLINT(misc-redundant-expression): false for NaN
  }
};

// min(a, b). A NaN in either operand gives NaN.
struct Minimum {
  template <class T>
  static constexpr T identity = greatest<T>;

  template <class V>
  V operator()(V a, V b) const {
    return select(b == b, min(a, b), b);  // NOLINT(misc-redundant-expression): false for NaN
  }
};

// `clamp` as a functor. The default limits change nothing.
template <class T>
struct Clamp {
  T low = least<T>;
  T high = greatest<T>;

  bool limits() const { return low != least<T> || high != greatest<T>; }

  template <class V>
  V operator()(V x) const {
    return clamp<V>(x, low, high);
  }
};

}  // namespace tenon::compute::inline TENON_ABI
