#pragma once

#include <tenon/ops/common/elements.hpp>
#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI {

// The indices are positions in the output that the attributes give. A larger `output_shape` pads
// it.
struct MaxUnpool {
  static constexpr auto schema = tenon::schema(
      "MaxUnpool", opsets(9, 27), input("X", "T"), input<Index>("I"),
      input<Index>("output_shape", Arg::optional | Arg::decides_shape), output("output", "T"),
      constraint("T", float_types), required_attribute<Ints>("kernel_shape"),
      attribute<Ints>("pads"), attribute<Ints>("strides"));

  static Shape unpooled(const ShapedNode& node) {
    Shape y = node.shape(0);
    expect_least_rank("X", y, 3);
    const Index axes = y.rank() - 2;
    const Shape kernel = detail::SlidingWindow::list(node, "kernel_shape", axes, 1);
    const Shape strides = detail::SlidingWindow::list(node, "strides", axes, 1);
    const Shape pads = detail::SlidingWindow::list(node, "pads", 2 * axes, 0);
    for (Index i = 0; i < axes; ++i)
      y[2 + i] = checked_add(checked_multiply(y[2 + i] - 1, strides[i]),
                             kernel[i] - pads[i] - pads[axes + i]);
    return y;
  }

  static void shape(ShapeContext& node) {
    expect_shape("I", node.shape(1), node.shape(0));
    const Shape least = unpooled(node);
    const Shape y = node.has_input(2) ? Shape{node.ints(2)} : least;
    if (!std::equal(least.begin(), least.end(), y.begin(), y.end(),
                    [](Index a, Index b) { return a <= b; }))
      fail("output_shape must be at least ", least, ", found ", y);
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{1, 64, 16, 16}, Shape{1, 64, 16, 16}},
            {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}}};
  }

  struct Kernel {
    static Shape plan(PlanContext& node) { return unpooled(node); }

    static void run(RunContext& /*context*/, const Shape& indexed, In<Any> x, In<Index> indices,
                    OptionalIn<Index> /*shape*/, Out<Any> y) {
      const Index count = indexed.count();
      const Shape strides = y.shape().strides();
      detail::fill_elements(y.type(), nullptr, y.data(), y.size());
      for (Index i = 0; i < x.size(); ++i) {
        if (indices[i] < 0 || indices[i] >= count)
          fail("index ", indices[i], " is out of range for shape ", indexed);
        Index place = 0;
        for (Index axis = indexed.rank(), rest = indices[i]; axis-- > 0; rest /= indexed[axis])
          place += rest % indexed[axis] * strides[axis];
        copy_elements(x.type(), x.at(i), y.at(place), 1);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
