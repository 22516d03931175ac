// Schemas and loops for operators that apply one function to each element. Users' operators can
// build on them too.
#pragma once

#include <tenon/compute/movement/strided_walk.hpp>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// float, double and the integer types: the numbers that C++ can compute in directly.
inline constexpr TypeSet native_numeric_types = native_float_types | integer_types;

// The schema of an elementwise operator from X to Y, both of one of `types`.
template <class... Parts>
consteval auto unary_schema(std::string_view name, OpsetRange opsets, TypeSet types,
                            const Parts&... parts) {
  return schema(name, opsets, input("X", "T", Arg::reusable), output("Y", "T"),
                constraint("T", types), Trait::elementwise, parts...);
}

// The schema of an elementwise operator from A and B to C, all of one of `types`.
template <class... Parts>
consteval auto binary_schema(std::string_view name, OpsetRange opsets, TypeSet types,
                             const Parts&... parts) {
  return schema(name, opsets, input("A", "T", Arg::reusable), input("B", "T", Arg::reusable),
                output("C", "T"), constraint("T", types), Trait::elementwise, parts...);
}

// A base for an operator of one float input whose output has the same shape.
struct FloatFunction {
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto built_for = kernel_types(native_float_types);
};

// A base that provides `plan` for a kernel that broadcasts two or three inputs.
struct Broadcasting {
  static compute::StridedWalk plan(PlanContext& node) {
    return compute::StridedWalk::broadcasting(node.output_shape(0), node.shape(0), node.shape(1),
                                              node.has_input(2) ? node.shape(2) : Shape{});
  }
};

// Applies a function of two scalars, whose types may differ, as a routine for `compute::zip`.
template <class Function, class A, class B, class Y>
void zip_scalars(const A* a, Index a_step, const B* b, Index b_step, Y* y, Index count) {
  for (Index i = 0; i < count; ++i) y[i] = Function{}(a[i * a_step], b[i * b_step]);
}

// y[i] = Function{}(x[i]) on scalars, whose types may differ.
template <class Function, class X, class Y>
void map_scalars(const Threads& threads, const X* x, Y* y, Index count) {
  threads.for_ranges(count, 1, [x, y](Index begin, Index end) {
    // Conversions between the wide types are common, and cheap to vectorise.
    if constexpr (std::is_signed_v<X> && std::is_signed_v<Y> && sizeof(X) >= 4 && sizeof(Y) >= 4 &&
                  !std::same_as<X, Y>) {
      compute::for_each_independent<8>(end - begin, [from = x + begin, to = y + begin](Index i) {
        to[i] = Function{}(from[i]);
      });
    } else {
      std::transform(x + begin, x + end, y + begin, Function{});
    }
  });
}

// A complete kernel for a stateless function of one scalar.
template <class T, class Function>
struct ScalarKernel {
  void run(RunContext& context, In<T> x, Out<T> y) const {
    map_scalars<Function>(context.threads(), x.data(), y.data(), x.size());
  }

  void pointwise(const T* x, T* y, Index count) const {
    std::transform(x, x + count, y, Function{});
  }
};

}  // namespace tenon::ops::inline TENON_ABI
