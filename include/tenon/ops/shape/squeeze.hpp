// The axes are an attribute before opset 13, and an input since.
#pragma once

#include <tenon/ops/shape/view.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline Ints listed_axes(const ShapedNode& node) {
  return node.has_input(1) ? node.ints(1) : node.lenient().attribute<Ints>("axes");
}

struct Squeezing {
  using Kernel = CopyKernel;

  static void shape(ShapeContext& node) {
    const bool listed = node.has_input(1) || !listed_axes(node).empty();
    // Any symbol may turn out to be 1.
    const Shape& data = listed ? node.symbolic_shape(0) : node.shape(0);
    const AxisSet axes{listed_axes(node), data.rank()};
    Shape result;
    for (Index axis = 0; axis < data.rank(); ++axis) {
      if (axes.contains(axis) && data[axis] != 1 && !is_symbol(data[axis]))
        fail("cannot squeeze axis ", axis, " of shape ", data);
      if (listed ? !axes.contains(axis) : data[axis] != 1) result.push_back(data[axis]);
    }
    node.set_output(0, result);
  }
};

struct Unsqueezing {
  using Kernel = CopyKernel;

  static void shape(ShapeContext& node) {
    const Ints listed = listed_axes(node);
    const Index rank = node.symbolic_shape(0).rank() + std::ssize(listed);
    const AxisSet axes{listed, rank};
    Shape result;
    for (Index axis = 0, kept = 0; axis < rank; ++axis)
      result.push_back(axes.contains(axis) ? 1 : node.symbolic_shape(0)[kept++]);
    node.set_output(0, result);
  }
};

}  // namespace detail

struct Squeeze1 : detail::Squeezing {
  static constexpr auto schema =
      detail::view_schema("Squeeze", opsets(1, 12), attribute<Ints>("axes"));
};

struct Squeeze13 : detail::Squeezing {
  static constexpr auto schema =
      detail::view_schema("Squeeze", opsets(13, newest_opset),
                          input<Index>("axes", Arg::optional | Arg::decides_shape));
};

using Squeeze = OperatorList<Squeeze1, Squeeze13>;

struct Unsqueeze1 : detail::Unsqueezing {
  static constexpr auto schema =
      detail::view_schema("Unsqueeze", opsets(1, 12), required_attribute<Ints>("axes"));

  static Workload workload() { return {{Workload::usual_shape()}, {{"axes", {0, 1}}}}; }
};

struct Unsqueeze13 : detail::Unsqueezing {
  static constexpr auto schema = detail::view_schema("Unsqueeze", opsets(13, newest_opset),
                                                     input<Index>("axes", Arg::decides_shape));

  static Workload workload() { return {{Workload::usual_shape(), Workload::list({0, 1})}}; }
};

using Unsqueeze = OperatorList<Unsqueeze1, Unsqueeze13>;

}  // namespace tenon::ops::inline TENON_ABI
