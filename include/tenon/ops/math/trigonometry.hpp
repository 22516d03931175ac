#pragma once

#include <cmath>
#include <tenon/compute/math/elementary.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Tan : FloatFunction {
  static constexpr auto schema = unary_schema("Tan", opsets(7, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::tan(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

struct Asin : FloatFunction {
  static constexpr auto schema = unary_schema("Asin", opsets(7, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return compute::asin(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Acos : FloatFunction {
  static constexpr auto schema = unary_schema("Acos", opsets(7, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return compute::acos(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Atan : FloatFunction {
  static constexpr auto schema = unary_schema("Atan", opsets(7, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return compute::atan(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Sinh : FloatFunction {
  static constexpr auto schema = unary_schema("Sinh", opsets(9, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::sinh(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

struct Cosh : FloatFunction {
  static constexpr auto schema = unary_schema("Cosh", opsets(9, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::cosh(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

struct Asinh : FloatFunction {
  static constexpr auto schema = unary_schema("Asinh", opsets(9, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::asinh(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

struct Acosh : FloatFunction {
  static constexpr auto schema = unary_schema("Acosh", opsets(9, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::acosh(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

struct Atanh : FloatFunction {
  static constexpr auto schema = unary_schema("Atanh", opsets(9, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return std::atanh(x); }
  };
  template <class T>
  using Kernel = ScalarKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
