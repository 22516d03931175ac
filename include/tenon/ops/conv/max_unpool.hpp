#pragma once

#include <tenon/ops/common/elements.hpp>
#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI {

// The indices are positions in the whole output, as MaxPool gives them for an input of that shape.
struct MaxUnpool {
  static constexpr auto schema = tenon::schema(
      "MaxUnpool", opsets(9, newest_opset), input("X", "T"), input<Index>("I"),
      input<Index>("output_shape", Arg::optional | Arg::decides_shape), output("output", "T"),
      constraint("T", float_types), required_attribute<Ints>("kernel_shape"),
      attribute<Ints>("pads"), attribute<Ints>("strides"));

  static Shape unpooled(const ShapedNode& node) {
    Shape y = node.shape(0);
    expect_least_rank("X", y, 3);
    const Index axes = y.rank() - 2;
    const Shape kernel = SlidingWindow::list(node, "kernel_shape", axes, 1);
    const Shape strides = SlidingWindow::list(node, "strides", axes, 1);
    const Shape pads = SlidingWindow::list(node, "pads", 2 * axes, 0);
    for (Index i = 0; i < axes; ++i)
      y[2 + i] = checked_add(checked_multiply(y[2 + i] - 1, strides[i]),
                             kernel[i] - pads[i] - pads[axes + i]);
    return y;
  }

  static void shape(ShapeContext& node) {
    expect_shape("I", node.shape(1), node.shape(0));
    const Shape y = node.has_input(2) ? Shape{node.ints(2)} : unpooled(node);
    expect_rank("the output", y, node.shape(0).rank());
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{1, 64, 16, 16}, Shape{1, 64, 16, 16}},
            {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}}};
  }

  struct Kernel {
    static void run(RunContext& /*context*/, In<Any> x, In<Index> indices,
                    OptionalIn<Index> /*shape*/, Out<Any> y) {
      detail::fill_elements(y.type(), nullptr, y.data(), y.size());
      for (Index i = 0; i < x.size(); ++i) {
        if (indices[i] < 0 || indices[i] >= y.size())
          fail("index ", indices[i], " is out of range for shape ", y.shape());
        copy_elements(x.type(), x.at(i), y.at(indices[i]), 1);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
