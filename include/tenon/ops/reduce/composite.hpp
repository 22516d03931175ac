// Reductions that are a sum between elementwise steps, which apply even if no axis is reduced.
#pragma once

#include <tenon/ops/reduce/reduce_schemas.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct Summation {
  using Value = FunctionBuilder::Value;

  Value operator()(Value x) const { return reduce("ReduceSum", x, f.attribute("keepdims", true)); }

  Value reduce(std::string_view op_type, Value x, bool keeps_dims) const {
    const auto listed = f.lenient().attribute<Ints>("axes");
    return f(op_type, {x, listed.empty() ? f.input(1) : f.ints(listed)},
             {{"keepdims", Index{keeps_dims}},
              {"noop_with_empty_axes", f.lenient().attribute<Index>("noop_with_empty_axes")}});
  }

  // Integers take roots and logarithms as doubles.
  Value real_input() const {
    return f.cast(f.input(0), f.input_type(0) == type_of<float> ? type_of<float> : type_of<double>);
  }

  FunctionBuilder& f;
};

struct CompositeKind {
  static constexpr int axes_input_since = 18;
  static constexpr TypeSet allowed = summable_types;
};

struct L1Kind : CompositeKind {
  static constexpr std::string_view name = "ReduceL1";
  static void expand(FunctionBuilder& f) { f.output(0, Summation{f}(f("Abs", {f.input(0)}))); }
};

struct L2Kind : CompositeKind {
  static constexpr std::string_view name = "ReduceL2";
  static void expand(FunctionBuilder& f) {
    const Summation sum{f};
    const auto x = sum.real_input();
    f.output(0, f("Sqrt", {sum(f("Mul", {x, x}))}));
  }
};

struct SumSquareKind : CompositeKind {
  static constexpr std::string_view name = "ReduceSumSquare";
  static void expand(FunctionBuilder& f) {
    f.output(0, Summation{f}(f("Mul", {f.input(0), f.input(0)})));
  }
};

struct LogSumKind : CompositeKind {
  static constexpr std::string_view name = "ReduceLogSum";
  static void expand(FunctionBuilder& f) {
    const Summation sum{f};
    f.output(0, f("Log", {sum(sum.real_input())}));
  }
};

struct LogSumExpKind : CompositeKind {
  static constexpr std::string_view name = "ReduceLogSumExp";
  // Subtracting the max, if it is finite, keeps the exponentials from overflowing.
  static void expand(FunctionBuilder& f) {
    const Summation sum{f};
    const auto x = sum.real_input();
    const auto greatest = sum.reduce("ReduceMax", x, true);
    const auto shift = f("Where", {f("IsInf", {greatest}), f.number(0, x), greatest});
    f.output(0, f("Add", {f("Log", {sum(f("Exp", {f("Sub", {x, shift})}))}), sum(shift)}));
  }
};

template <class Kind>
using CompositeRevisions = OperatorList<ReduceByAttribute<Kind, Kind>, ReduceByInput<Kind, Kind>>;

}  // namespace detail

using ReduceL1 = detail::CompositeRevisions<detail::L1Kind>;
using ReduceL2 = detail::CompositeRevisions<detail::L2Kind>;
using ReduceSumSquare = detail::CompositeRevisions<detail::SumSquareKind>;
using ReduceLogSum = detail::CompositeRevisions<detail::LogSumKind>;
using ReduceLogSumExp = detail::CompositeRevisions<detail::LogSumExpKind>;

}  // namespace tenon::ops::inline TENON_ABI
