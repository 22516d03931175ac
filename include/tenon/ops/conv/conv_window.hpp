// The shapes and attributes that every convolution has.
#pragma once

#include <tenon/compute/window_rows.hpp>
#include <tenon/ops/conv/layout_adapter.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

template <class... Parts>
consteval auto conv_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return window_schema(name, opsets, attribute<Index>("group"), attribute<Ints>("kernel_shape"),
                       parts...);
}

inline compute::detail::FilterShape filter_shape(const NodeView& node, const Shape& w) {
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
  const compute::detail::FilterShape filters = filter_shape(node, w);
  const SlidingWindow sliding{node, layout, kernel_of(node, w).dims()};
  if (sliding.channels != checked_multiply(filters.group_channels, filters.groups)) {
    fail("W of shape ", w, " in ", filters.groups, " groups expects ", filters.channels(),
         " channels, but X has ", sliding.channels);
  }
  if (node.has_input(bias_input)) expect_shape("B", node.shape(bias_input), {filters.filters});
  return sliding;
}

}  // namespace tenon::ops::inline TENON_ABI::detail
