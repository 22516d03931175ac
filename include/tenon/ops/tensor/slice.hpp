// The bounds are attributes before opset 10, and inputs since.
#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class SliceView {
 public:
  SliceView(const ShapedNode& node, const Shape& input_strides)
      : shape{node.symbolic_shape(0)}, strides{input_strides} {
    const Shape starts = list(node, 1, "starts");
    const Shape ends = list(node, 2, "ends");
    Shape axes = list(node, 3, "axes");
    const Shape steps =
        node.has_input(4) ? list(node, 4, "steps") : Shape::filled(starts.rank(), 1);
    if (!node.has_input(3) && !node.lenient().has_attribute("axes")) {
      for (Index axis = 0; axis < starts.rank(); ++axis) axes.push_back(axis);
    }
    if (ends.rank() != starts.rank() || axes.rank() != starts.rank() ||
        steps.rank() != starts.rank()) {
      fail("starts ", starts, ", ends ", ends, ", axes ", axes, " and steps ", steps,
           " must have one length");
    }
    [[maybe_unused]] const AxisSet distinct{axes.dims(), shape.rank()};
    for (Index i = 0; i < axes.rank(); ++i)
      cut(checked_axis(axes[i], shape.rank()), starts[i], ends[i], steps[i]);
  }

  Shape shape;
  Shape strides;
  Index first = 0;

  static Shape list(const ShapedNode& node, Index input, std::string_view attribute) {
    if (!node.has_input(input)) return Shape{node.lenient().attribute<Ints>(attribute)};
    if (node.input_type(input) == type_of<Index>) return Shape{node.ints(input)};
    Shape widened;
    for (const Index value : node.values(input).as<std::int32_t>()) widened.push_back(value);
    return widened;
  }

 private:
  void cut(Index axis, Index start, Index end, Index step) {
    if (step == 0) fail("the step along axis ", axis, " is zero");
    const Index size = shape[axis];
    if (is_symbol(size)) shape[axis] = unknown_dim;
    if (size <= 0) return;
    const Index last = step > 0 ? size : size - 1;
    start = std::clamp<Index>(start < 0 ? start + size : start, 0, last);
    end = std::clamp<Index>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
    step = std::clamp(step, -size, size);
    const Index distance = std::max<Index>(step > 0 ? end - start : start - end, 0);
    shape[axis] = divide_up(distance, step > 0 ? step : -step);
    // An empty slice may start past the end, and the sum of such starts could overflow.
    if (distance > 0) first += start * strides[axis];
    strides[axis] *= step;
  }
};

struct Slicing {
  using Kernel = StridedKernel<Slicing>;

  static void shape(ShapeContext& node) {
    Shape y = node.symbolic_shape(0);
    const auto is_known = [&](Index input) {
      return !node.has_input(input) || node.has_values(input);
    };
    if (!node.is_symbolic() || (is_known(1) && is_known(2) && is_known(3) && is_known(4)))
      return node.set_output(0, SliceView{node, Shape::filled(y.rank(), 0)}.shape);
    if (!node.has_values(3)) return same_rank_as_input(node);
    for (const Index axis : SliceView::list(node, 3, "axes"))
      y[checked_axis(axis, y.rank())] = unknown_dim;
    node.set_output(0, y);
  }

  static bool channels_last(const ChannelsLastForm& form) { return form.move_axes(3); }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    const SliceView slice{node, node.strides(0)};
    return {slice.strides, slice.first};
  }
};

}  // namespace detail

struct Slice1 : detail::Slicing {
  static constexpr auto schema =
      tenon::schema("Slice", opsets(1, 9), input("data", "T", Arg::strided), output("output", "T"),
                    constraint("T", addressable_types), required_attribute<Ints>("starts"),
                    required_attribute<Ints>("ends"), attribute<Ints>("axes"), Trait::moves);
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static Workload workload() {
    return {{Workload::usual_shape()}, {{"starts", {1, 1}}, {"ends", {-1, -1}}}};
  }
};

struct Slice10 : detail::Slicing {
  static constexpr auto schema = tenon::schema(
      "Slice", opsets(10, newest_opset), input("data", "T", Arg::strided),
      input("starts", "Tind", Arg::decides_shape), input("ends", "Tind", Arg::decides_shape),
      input("axes", "Tind", Arg::optional | Arg::decides_shape),
      input("steps", "Tind", Arg::optional | Arg::decides_shape), output("output", "T"),
      constraint("T", addressable_types), constraint("Tind", index_types), Trait::moves);
  static constexpr auto rules = graph_rules(schema, {.channels_last = channels_last});

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::list({1, 1}), Workload::list({-1, -1})}};
  }
};

using Slice = OperatorList<Slice1, Slice10>;

}  // namespace tenon::ops::inline TENON_ABI
