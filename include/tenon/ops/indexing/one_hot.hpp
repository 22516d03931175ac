#pragma once

#include <tenon/ops/common/axis_layout.hpp>
#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {

// An index outside [-depth, depth) turns nothing on.
struct OneHot {
  static constexpr auto schema = tenon::schema(
      "OneHot", opsets(9, 27), input("indices", "T1"), input("depth", "T2", Arg::decides_shape),
      input("values", "T3"), output("output", "T3"), constraint("T1", numeric_types),
      constraint("T2", numeric_types), constraint("T3", addressable_types),
      attribute<Index>("axis"));

  static void shape(ShapeContext& node) {
    if (node.integer(1) < 0) fail("depth must not be negative, found ", node.integer(1));
    expect_shape("values", node.shape(2), {2});
    node.set_output(0, detail::with_axis_inserted(node.shape(0), node.attribute<Index>("axis", -1),
                                                  node.integer(1)));
  }

  static Workload workload() { return {{Shape{512}, Tensor::scalar(128), Shape{2}}}; }

  struct Kernel {
    static detail::AxisLayout plan(PlanContext& node) {
      return {node.output_shape(0), node.attribute<Index>("axis", -1)};
    }

    static void run(RunContext& /*context*/, const detail::AxisLayout& layout, In<Any> indices,
                    In<Any> /*depth*/, In<Any> values, Out<Any> y) {
      detail::fill_elements(y.type(), values.at(0), y.data(), y.size());
      for (Index line = 0; line < indices.size(); ++line) {
        const Index index = indices.integer(line);
        if (index < -layout.length || index >= layout.length) continue;
        copy_elements(
            y.type(), values.at(1),
            y.at(layout.line_start(line) + (index + layout.length) % layout.length * layout.inner),
            1);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
