#pragma once

#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// An out-of-range index gives all off values. Before opset 11, so does a negative one.
template <bool CountsBack>
struct OneHotOperator {
  static constexpr auto schema = tenon::schema(
      "OneHot", CountsBack ? opsets(11, newest_opset) : opsets(9, 10), input("indices", "T1"),
      input("depth", "T2", Arg::decides_shape), input("values", "T3"), output("output", "T3"),
      constraint("T1", numeric_types), constraint("T2", numeric_types),
      constraint("T3", addressable_types), attribute<Index>("axis"));

  static void shape(ShapeContext& node) {
    if (node.integer(1) < 0) fail("depth must not be negative, found ", node.integer(1));
    expect_shape("values", node.shape(2), {2});
    node.set_output(
        0, with_axis_inserted(node.shape(0), node.attribute<Index>("axis", -1), node.integer(1)));
  }

  static Workload workload() { return {{Shape{512}, Tensor::scalar(128), Shape{2}}}; }

  struct Kernel {
    static AxisLayout plan(PlanContext& node) {
      return {node.output_shape(0), node.attribute<Index>("axis", -1)};
    }

    static void run(RunContext& /*context*/, const AxisLayout& layout, In<Any> indices,
                    In<Any> /*depth*/, In<Any> values, Out<Any> y) {
      fill_elements(y.type(), values.at(0), y.data(), y.size());
      for (Index line = 0; line < indices.size(); ++line) {
        const Index index = indices.integer(line);
        if (index < (CountsBack ? -layout.length : 0) || index >= layout.length) continue;
        copy_elements(
            y.type(), values.at(1),
            y.at(layout.line_start(line) + (index + layout.length) % layout.length * layout.inner),
            1);
      }
    }
  };
};

}  // namespace detail

struct OneHot9 : detail::OneHotOperator<false> {};
struct OneHot11 : detail::OneHotOperator<true> {};
using OneHot = OperatorList<OneHot9, OneHot11>;

}  // namespace tenon::ops::inline TENON_ABI
