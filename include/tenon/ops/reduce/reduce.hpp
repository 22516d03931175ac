#pragma once

#include <tenon/ops/common/reduction.hpp>
#include <tenon/ops/reduce/reduce_schemas.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline AxisSet reduced_axes(const ShapedNode& node) {
  const Index rank = node.symbolic_shape(0).rank();
  const Ints listed = node.has_input(1) ? node.ints(1) : node.lenient().attribute<Ints>("axes");
  AxisSet axes;
  for (const Index axis : listed) axes.insert(checked_axis(axis, rank));
  if (listed.empty() && !node.lenient().attribute("noop_with_empty_axes", false)) {
    for (Index axis = 0; axis < rank; ++axis) axes.insert(axis);
  }
  return axes;
}

inline void reduced_shape(ShapeContext& node) {
  if (node.is_symbolic() && node.has_input(1) && !node.has_values(1) &&
      node.attribute("keepdims", true))
    return same_rank_as_input(node);
  const Shape& x = node.symbolic_shape(0);
  const AxisSet axes = reduced_axes(node);
  Shape y;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (!axes.contains(axis)) {
      y.push_back(x[axis]);
    } else if (node.attribute("keepdims", true)) {
      y.push_back(1);
    }
  }
  node.set_output(0, y);
}

template <class T, class Kind>
struct ReduceKernel : Reducer<T, typename Kind::Functor, Kind::averages> {
  using Base = Reducer<T, typename Kind::Functor, Kind::averages>;
  using Base::Base;
  using Base::run;

  static ReductionPlan plan(PlanContext& node) {
    const AxisSet axes = reduced_axes(node);
    const ReductionPlan plan{node, axes};
    // A language model sums its attention mask, which grows with every generated token.
    const Shape& x = node.shape(0);
    if (x.rank() == 2 && axes.contains(1) && !plan.gather) node.accept_any_shape({0});
    return plan;
  }

  void run(RunContext& context, const ReductionPlan& plan, In<T> x, OptionalIn<Index> /*axes*/,
           Out<T> y) const {
    run(context, plan, x, y);
  }
};

template <class Kind>
struct ReduceOperator {
  static constexpr auto shape = reduced_shape;
  static constexpr auto built_for = kernel_types(Kind::allowed - types<Float16, BFloat16>);

  template <class T>
  using Kernel = ReduceKernel<T, Kind>;
};

template <class Kind>
using ReduceRevisions = OperatorList<ReduceByAttribute<Kind, ReduceOperator<Kind>>,
                                     ReduceByInput<Kind, ReduceOperator<Kind>>>;

struct SumKind {
  using Functor = compute::Plus;
  static constexpr std::string_view name = "ReduceSum";
  static constexpr int axes_input_since = 13;
  static constexpr TypeSet allowed = summable_types;
  static constexpr bool averages = false;
};

struct MeanKind : SumKind {
  static constexpr std::string_view name = "ReduceMean";
  static constexpr int axes_input_since = 18;
  static constexpr bool averages = true;
};

struct ProductKind : SumKind {
  using Functor = compute::Times;
  static constexpr std::string_view name = "ReduceProd";
  static constexpr int axes_input_since = 18;
};

struct MaxKind {
  using Functor = compute::Maximum;
  static constexpr std::string_view name = "ReduceMax";
  static constexpr int axes_input_since = 18;
  static constexpr TypeSet allowed = SumKind::allowed | types<std::int8_t, std::uint8_t, bool>;
  static constexpr bool averages = false;
};

struct MinKind : MaxKind {
  using Functor = compute::Minimum;
  static constexpr std::string_view name = "ReduceMin";
};

}  // namespace detail

using ReduceSum = detail::ReduceRevisions<detail::SumKind>;
using ReduceMean = detail::ReduceRevisions<detail::MeanKind>;
using ReduceProd = detail::ReduceRevisions<detail::ProductKind>;
using ReduceMax = detail::ReduceRevisions<detail::MaxKind>;
using ReduceMin = detail::ReduceRevisions<detail::MinKind>;

}  // namespace tenon::ops::inline TENON_ABI
