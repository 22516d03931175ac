// The shapes and attributes that every convolution has.
#pragma once

#include <tenon/compute/strided_copy.hpp>
#include <tenon/compute/window_rows.hpp>
#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

template <class... Parts>
consteval auto conv_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return window_schema(name, opsets, attribute<Index>("group"), attribute<Ints>("kernel_shape"),
                       parts...);
}

inline compute::FilterShape filter_shape(const NodeView& node, const Shape& w) {
  expect_least_rank("W", w, 3);
  const auto groups = node.attribute<Index>("group", 1);
  if (groups < 1 || w[0] % groups != 0)
    fail("attribute 'group' must divide the ", w[0], " filters, found ", groups);
  return {w[0], w[1], w.count(2, w.rank()), groups};
}

inline Shape kernel_of(const NodeView& node, const Shape& w) {
  const Shape kernel{w.dims(2, w.rank())};
  if (node.has_attribute("kernel_shape"))
    expect_shape("the kernel of W", kernel, Shape{node.attribute<Ints>("kernel_shape")});
  return kernel;
}

inline SlidingWindow conv_window(const ShapedNode& node, Layout layout, Index w_input = 1,
                                 Index bias_input = 2) {
  const Shape& w = node.shape(w_input);
  const compute::FilterShape filters = filter_shape(node, w);
  const SlidingWindow sliding{node, layout, kernel_of(node, w).dims()};
  if (sliding.channels != checked_multiply(filters.group_channels, filters.groups)) {
    fail("W of shape ", w, " in ", filters.groups, " groups expects ", filters.channels(),
         " channels, but X has ", sliding.channels);
  }
  if (node.has_input(bias_input)) expect_shape("B", node.shape(bias_input), {filters.filters});
  return sliding;
}

// Lets a channels-last routine serve a node of either layout, by way of scratch.
class LayoutAdapter {
 public:
  LayoutAdapter(PlanContext& node, Layout layout) : transposes_{layout == Layout::channels_first} {
    if (!transposes_) return;
    const Shape& x = node.shape(0);
    const Shape& y = node.output_shape(0);
    constexpr std::array<Index, 3> swap{0, 2, 1};
    transpose_x_ = compute::StridedCopy::transposing(node.input_type(0),
                                                     {x[0], x[1], x.count(2, x.rank())}, swap);
    transpose_y_ = compute::StridedCopy::transposing(node.output_type(0),
                                                     {y[0], y.count(2, y.rank()), y[1]}, swap);
    x_ = node.scratch<std::byte>(node.input_type(0).bytes(x.count()));
    y_ = node.scratch<std::byte>(node.output_type(0).bytes(y.count()));
  }

  template <class X, class Y, class Routine>
  void operator()(RunContext& context, const X* x, Y* y, const Routine& routine) const {
    if (!transposes_) return routine(x, y);
    transpose_x_(context.threads(), x, context.scratch(x_));
    routine(reinterpret_cast<const X*>(context.scratch(x_)),
            reinterpret_cast<Y*>(context.scratch(y_)));
    transpose_y_(context.threads(), context.scratch(y_), y);
  }

 private:
  bool transposes_;
  compute::StridedCopy transpose_x_;
  compute::StridedCopy transpose_y_;
  Scratch<std::byte> x_;
  Scratch<std::byte> y_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
