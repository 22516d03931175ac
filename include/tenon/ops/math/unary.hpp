#pragma once

#include <functional>
#include <tenon/compute/math/elementary.hpp>
#include <tenon/ops/common/vector_kernels.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Abs {
  static constexpr auto schema = unary_schema("Abs", opsets(6, newest_opset), numeric_types);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(native_numeric_types);

  struct Function {
    auto operator()(auto x) const { return abs(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Neg {
  static constexpr auto schema =
      unary_schema("Neg", opsets(6, newest_opset), float_types | signed_types);
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(native_float_types | signed_types);

  template <class T>
  using Kernel = UnaryKernel<T, std::negate<>>;
};

struct Sqrt : FloatFunction {
  static constexpr auto schema = unary_schema("Sqrt", opsets(6, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return sqrt(x); }
  };

  // The compiler does not vectorise std::sqrt, since it may set errno.
  struct DoubleRoots {
    template <class V>
    static void run(const double* x, double* y, Index count) {
      Index i = 0;
#ifdef TENON_VECTOR_ISA
      if constexpr (!compute::OneLane<V>) {
        using D = compute::Vec<double, typename V::Set>;
        for (; i + D::lanes <= count; i += D::lanes) sqrt(D::load(x + i)).store(y + i);
      }
#endif
      for (; i < count; ++i) y[i] = std::sqrt(x[i]);
    }
  };
  struct DoubleKernel {
    explicit DoubleKernel(const KernelInfo& info)
        : roots{compute::resolve<DoubleRoots>(info.cpu())} {}
    void run(RunContext& context, In<double> x, Out<double> y) const {
      context.threads().for_ranges(
          x.size(), 2, [&](Index begin, Index end) { roots(&x[begin], &y[begin], end - begin); });
    }
    compute::RoutinePointer<DoubleRoots> roots;
  };

  template <class T>
  using Kernel =
      std::conditional_t<std::same_as<T, double>, DoubleKernel, UnaryKernel<T, Function>>;
};

struct Reciprocal : FloatFunction {
  static constexpr auto schema = unary_schema("Reciprocal", opsets(6, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return 1 / x; }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Exp : FloatFunction {
  static constexpr auto schema = unary_schema("Exp", opsets(6, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return compute::exp(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

struct Log : FloatFunction {
  static constexpr auto schema = unary_schema("Log", opsets(6, newest_opset), float_types);

  struct Function {
    auto operator()(auto x) const { return compute::log(x); }
  };
  template <class T>
  using Kernel = UnaryKernel<T, Function>;
};

}  // namespace tenon::ops::inline TENON_ABI
