// Reduces any set of axes, for the Reduce and global pooling operators.
#pragma once

#include <tenon/compute/math/reduce.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI::detail {

// The input as [outer, length, inner], reduced along the middle.
struct ReductionPlan {
  ReductionPlan(PlanContext& node, AxisSet axes) {
    const Shape& x = node.shape(0);
    bool scattered = false;
    for (Index axis = 0; axis < x.rank(); ++axis) {
      if (x[axis] == 1) continue;
      scattered = scattered || (axes.contains(axis) && inner != 1);
      (axes.contains(axis) ? length : length == 1 ? outer : inner) *= x[axis];
    }
    // An empty input may have no address, so it must not be read by columns.
    if (!scattered && length > 0) return;
    Shape order;
    for (const bool reduced : {false, true}) {
      for (Index axis = 0; axis < x.rank(); ++axis) {
        if (axes.contains(axis) == reduced) order.push_back(axis);
      }
    }
    gather = compute::StridedCopy::transposing(node.input_type(0), x, order.dims());
    gathered = node.scratch<std::byte>(node.input_type(0).bytes(x.count()));
    outer *= std::exchange(inner, 1);
  }

  Index outer = 1;
  Index length = 1;
  Index inner = 1;
  std::optional<compute::StridedCopy> gather;  // brings scattered axes together first
  Scratch<std::byte> gathered;
};

template <class T, class Functor, bool Averages>
class Reducer {
 public:
  explicit Reducer(const KernelInfo& info)
      : rows_{compute::resolve<compute::ReduceRows<Functor>, T>(info.cpu())},
        columns_{compute::resolve<compute::ReduceColumns<Functor>, T>(info.cpu())} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  void run(RunContext& context, const ReductionPlan& plan, In<T> x, Out<T> y) const {
    const T* from = x.data();
    if (plan.gather) {
      (*plan.gather)(context.threads(), from, context.scratch(plan.gathered));
      from = reinterpret_cast<const T*>(context.scratch(plan.gathered));
    }
    const Index length = plan.inner == 1 ? x.size() / y.size() : plan.length;
    const Index inner = plan.inner;
    if constexpr (Averages && std::integral<T>) {
      // The mean fits in T even where the sum does not.
      for (Index i = 0; i < y.size(); ++i) {
        __int128_t sum = 0;
        for (Index k = 0; k < length; ++k)
          sum += from[(i / inner * length + k) * inner + i % inner];
        y[i] = static_cast<T>(sum / std::max<Index>(length, 1));
      }
      return;
    }
    context.threads().for_ranges(y.size(), length, [&](Index begin, Index end) {
      if (inner == 1) return rows_(from + begin * length, y.data() + begin, end - begin, length);
      for (Index i = begin, count = 0; i < end; i += count) {
        count = std::min(end - i, inner - i % inner);
        reduce_columns(from + i / inner * length * inner + i % inner, y.data() + i, count, plan);
      }
    });
    if constexpr (Averages && std::floating_point<T>) {
      for (T& value : y) value /= static_cast<T>(length);
    }
  }

 private:
  void reduce_columns(const T* x, T* y, Index columns, const ReductionPlan& plan) const {
    using compute::block_terms;
    if constexpr (compute::sums_floats<Functor, T>) {
      constexpr Index widest = 1024;
      for (; plan.length > block_terms && columns > 0;
           columns -= widest, x += widest, y += widest) {
        const Index count = std::min(columns, widest);
        std::array<double, widest> totals;
        std::fill_n(totals.begin(), count, 0);
        for (Index row = 0; row < plan.length; row += block_terms) {
          columns_(x + row * plan.inner, y, count, std::min(block_terms, plan.length - row),
                   plan.inner);
          for (Index i = 0; i < count; ++i) totals[i] += y[i];
        }
        for (Index i = 0; i < count; ++i) y[i] = static_cast<T>(totals[i]);
        if (columns == count) return;
      }
    }
    columns_(x, y, columns, plan.length, plan.inner);
  }

  compute::RoutinePointer<compute::ReduceRows<Functor>, T> rows_;
  compute::RoutinePointer<compute::ReduceColumns<Functor>, T> columns_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
