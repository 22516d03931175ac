// Operators that only move elements. The planner turns most such nodes into views.
#pragma once

#include <tenon/device/map.hpp>
#include <tenon/ops/layout/pad.hpp>
#include <tenon/ops/shape/reshape.hpp>
#include <tenon/ops/shape/squeeze.hpp>
#include <tenon/ops/tensor/concat.hpp>
#include <tenon/ops/tensor/expand.hpp>
#include <tenon/ops/tensor/slice.hpp>
#include <tenon/ops/tensor/split.hpp>
#include <tenon/ops/tensor/transpose.hpp>

namespace tenon::device::detail::inline TENON_MODE {

template <class Op>
using Moving = Like<Op, numeric_types | types<bool>>;

template <class Op>
struct Reshaping : Moving<Op> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Shape& shape = node.shape(0);
      copy(commands, shape, {commands.input(0), node.strides(0)},
           {commands.output(0), shape.strides()});
      return commands;
    }
  };
};

template <class Op>
struct Viewing : Moving<Op> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      for (Index i = 0; i < node.output_count(); ++i) {
        const StridedView view = Op::view(node, i);
        const Shape& shape = node.output_shape(i);
        copy(commands, shape, {commands.input(0).from(view.first), view.strides},
             {commands.output(i), shape.strides()});
      }
      return commands;
    }
  };
};

struct Concat : Moving<ops::Concat> {
  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Index joined = axis(node);
      const Shape strides = node.output_strides(0);
      for (Index i = 0, first = 0; i < node.input_count(); ++i) {
        if (node.shape(i).count() == 0) continue;
        copy(commands, node.shape(i), {commands.input(i), node.strides(i)},
             {commands.output(0).from(first), strides});
        first += node.shape(i)[joined] * strides[joined];
      }
      return commands;
    }
  };
};

// Constant mode only: fills the output with the constant, then copies in what is not cropped.
struct Pad : Moving<ops::Pad11> {
  static bool accepts(const KernelInfo& info) {
    return info.attribute<std::string_view>("mode", "constant") == "constant";
  }

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const Index values = node.has_input(2) ? node.shape(2).count() : 0;
      if (values > 1) fail("constant_value must be a single value, found shape ", node.shape(2));
      map(commands, "a", {node.output_shape(0).count()},
          std::vector<Strided>(values, {commands.input(2), {0}}), {commands.output(0), {1}},
          c_type_of_size);
      Shape kept = node.shape(0);
      Strided from{commands.input(0), kept.strides()};
      Strided to{commands.output(0), node.output_shape(0).strides()};
      const std::array<Axis, max_rank> all = axes(node);
      for (Index i = 0; i < kept.rank(); ++i) {
        kept[i] = all[i].kept();
        if (kept[i] <= 0) return commands;
        from.memory.first += std::max<Index>(-all[i].before, 0) * from.strides[i];
        to.memory.first += std::max<Index>(all[i].before, 0) * to.strides[i];
      }
      copy(commands, kept, from, to);
      return commands;
    }
  };
};

using Movements =
    OperatorList<Reshaping<ops::Reshape>, Reshaping<ops::Flatten>, Reshaping<ops::Identity>,
                 Reshaping<ops::Squeeze1>, Reshaping<ops::Squeeze13>, Reshaping<ops::Unsqueeze1>,
                 Reshaping<ops::Unsqueeze13>, Viewing<ops::Transpose>, Viewing<ops::Expand>,
                 Viewing<ops::Slice1>, Viewing<ops::Slice10>, Viewing<ops::Split2>,
                 Viewing<ops::Split13>, Concat, Pad>;

}  // namespace tenon::device::detail::inline TENON_MODE
