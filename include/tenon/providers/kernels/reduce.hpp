#pragma once

#include <tenon/ops/conv/global_pool.hpp>
#include <tenon/ops/reduce/reduce.hpp>
#include <tenon/providers/kernels/rows.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view reduce_source = R"(
kernel void reduce(int rows, int length, IN(float, x), OUT(float, y), Walk kept, Walk reduced,
                   float start, float divisor) {
  BEGIN_ROW;
  x += x_at + walk(kept, ROW).x;
  float result = start;
  // Sums of blocks keep the rounding error of a long row small.
  for (int first = LANE; first < length; first += min(length - first, 1024 * LANES)) {
    float part = start;
    for (int i = 0; i < min(length - first, 1024 * LANES); i += LANES) {
      const float value = x[walk(reduced, first + i).x];
      part = HOW(part, value);
    }
    result = HOW(result, part);
  }
  ACROSS_LANES(HOW, result);
  if (LANE == 0) y[y_at + ROW] = result / divisor;
}
)";

enum class Reduction : std::uint8_t { sum, mean, max, min };

template <class Op, Reduction How, AxisSet (*Axes)(const ShapedNode&) = ops::detail::reduced_axes>
struct Reduce : Like<Op> {
  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : rows_{info} {}

    Commands plan(PlanContext& node) const {
      using enum Reduction;
      Commands commands{node};
      const Shape& x = node.shape(0);
      const Shape strides = x.strides();
      const AxisSet axes = Axes(node);
      Walk kept;
      Walk reduced;
      bool is_dense = false;
      for (Index axis = 0; axis < x.rank(); ++axis) {
        (axes.contains(axis) ? reduced : kept).add(x[axis], {strides[axis]});
        if (x[axis] != 1) is_dense = axes.contains(axis);
      }
      rows_.launch(commands,
                   RowLauncher::source("reduce", reduce_source)
                       .define("HOW", How == max   ? "GREATER"
                                      : How == min ? "LESSER"
                                                   : "ADD"),
                   kept.count(), reduced.count(), is_dense, commands.input(0), commands.output(0),
                   kept.argument(), reduced.argument(),
                   How == max   ? -INFINITY
                   : How == min ? INFINITY
                                : 0.0F,
                   How == mean ? static_cast<float>(reduced.count()) : 1.0F);
      return commands;
    }

   private:
    RowLauncher rows_;
  };
};

template <class Revisions, Reduction How>
struct EachRevision;

template <class... Revisions, Reduction How>
struct EachRevision<OperatorList<Revisions...>, How> {
  using List = OperatorList<Reduce<Revisions, How>...>;
};

template <Index First>
AxisSet spatial_axes(const ShapedNode& node) {
  AxisSet axes;
  for (Index axis = 2; axis < node.shape(0).rank(); ++axis) axes.insert(axis - 2 + First);
  return axes;
}

using Reductions =
    OperatorList<EachRevision<ops::ReduceSum, Reduction::sum>::List,
                 EachRevision<ops::ReduceMean, Reduction::mean>::List,
                 EachRevision<ops::ReduceMax, Reduction::max>::List,
                 EachRevision<ops::ReduceMin, Reduction::min>::List,
                 Reduce<ops::GlobalAveragePool, Reduction::mean, spatial_axes<2>>,
                 Reduce<ops::GlobalMaxPool, Reduction::max, spatial_axes<2>>,
                 Reduce<ops::ChannelsLastGlobalAveragePool, Reduction::mean, spatial_axes<1>>>;

}  // namespace tenon::device::detail::inline TENON_MODE
