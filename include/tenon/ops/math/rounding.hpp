#pragma once

#include <cmath>
#include <tenon/compute/math/elementary.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Floor : FloatFunction {
  static constexpr auto schema =
      unary_schema("Floor", opsets(6, newest_opset), float_types, Trait::discontinuous);

  struct Function {
    auto operator()(auto x) const { return compute::floor(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Ceil : FloatFunction {
  static constexpr auto schema =
      unary_schema("Ceil", opsets(6, newest_opset), float_types, Trait::discontinuous);

  struct Function {
    auto operator()(auto x) const { return compute::ceil(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

// Ties round to even.
struct Round : FloatFunction {
  static constexpr auto schema =
      unary_schema("Round", opsets(11, newest_opset), float_types, Trait::discontinuous);

  struct Function {
    auto operator()(auto x) const { return compute::round(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

// The sign of NaN is NaN.
struct Sign {
  static constexpr auto schema = unary_schema("Sign", opsets(9, newest_opset), numeric_types,
                                              Trait::widens, Trait::discontinuous);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for =
      kernel_types(native_float_types | index_types | types<std::uint64_t>);

  struct Function {
    template <class T>
    T operator()(T x) const {
      return x > 0 ? 1 : x < 0 ? -1 : x;
    }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
