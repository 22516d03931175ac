#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct ReverseSequence {
  static constexpr auto schema = tenon::schema(
      "ReverseSequence", opsets(10, newest_opset), input("input", "T"),
      input<Index>("sequence_lens"), output("Y", "T"), constraint("T", addressable_types),
      attribute<Index>("batch_axis"), attribute<Index>("time_axis"));

  static Index time_axis(const NodeView& node) {
    const auto time = node.attribute<Index>("time_axis", 0);
    const auto batch = node.attribute<Index>("batch_axis", 1);
    if (time < 0 || time > 1 || batch != 1 - time)
      fail("time_axis and batch_axis must be 0 and 1 in either order, found ", time, " and ",
           batch);
    return time;
  }

  static void shape(ShapeContext& node) {
    expect_least_rank("input", node.shape(0), 2);
    expect_shape("sequence_lens", node.shape(1), {node.shape(0)[1 - time_axis(node)]});
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Shape{128, 4, 128}, Shape{4}}}; }

  struct Kernel {
    static Index plan(PlanContext& node) { return time_axis(node); }

    static void run(RunContext& /*context*/, Index time, In<Any> x, In<Index> lengths, Out<Any> y) {
      const Shape strides = x.shape().strides();
      const Index steps = x.shape()[time];
      for (Index item = 0; item < lengths.size(); ++item) {
        const Index length = lengths[item];
        if (length < 0 || length > steps)
          fail("sequence_lens must be from 0 to ", steps, ", found ", length);
        const auto place = [&](Index step) {
          return item * strides[1 - time] + step * strides[time];
        };
        for (Index step = 0; step < steps; ++step)
          copy_elements(x.type(), x.at(place(step < length ? length - 1 - step : step)),
                        y.at(place(step)), strides[1]);
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
