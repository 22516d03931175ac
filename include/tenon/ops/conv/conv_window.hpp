// The shapes and attributes that every convolution has.
#pragma once

#include <tenon/compute/conv/window_rows.hpp>
#include <tenon/ops/conv/layout_adapter.hpp>

namespace tenon::ops::inline TENON_ABI {

// `window_schema` with the attributes `group` and `kernel_shape`.
template <class... Parts>
consteval auto conv_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return window_schema(name, opsets, attribute<Index>("group"), attribute<Ints>("kernel_shape"),
                       parts...);
}

namespace detail {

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

}  // namespace detail

// A convolution's window over its first input, X, which is checked against the weights and bias.
inline SlidingWindow conv_window(const ShapedNode& node, ImageLayout layout, Index w_input = 1,
                                 Index bias_input = 2) {
  const Shape& w = node.shape(w_input);
  const compute::FilterShape filters = detail::filter_shape(node, w);
  const SlidingWindow sliding{node, layout, detail::kernel_of(node, w).dims()};
  if (sliding.channels != checked_multiply(filters.group_channels, filters.groups)) {
    fail("W of shape ", w, " in ", filters.groups, " groups expects ", filters.channels(),
         " channels, but X has ", sliding.channels);
  }
  if (node.has_input(bias_input)) expect_shape("B", node.shape(bias_input), {filters.filters});
  return sliding;
}

// A convolution's output shape. For a symbolic node, it may hold symbols.
inline Shape conv_output_shape(const ShapedNode& node, ImageLayout layout, Index w_input = 1,
                               Index bias_input = 2) {
  if (!node.is_symbolic())
    return conv_window(node, layout, w_input, bias_input).output_shape(node.shape(w_input)[0]);
  const Shape& w = node.symbolic_shape(w_input);
  expect_least_rank("W", w, 3);
  return symbolic_image(node, layout, w.rank(), w[0]);
}

}  // namespace tenon::ops::inline TENON_ABI
