#pragma once

#include <tenon/kernel/operator.hpp>
#include <utility>

namespace tenon::ops::inline TENON_ABI {

struct Concat {
  static constexpr auto schema = tenon::schema(
      "Concat", opsets(4, 27), input("inputs", "T", Arg::variadic), output("result", "T"),
      constraint("T", tensor_types), required_attribute<Index>("axis"));
  static constexpr auto built_for = kernel_types(addressable_types);

  static Index axis(const ShapedNode& node) {
    return checked_axis(node.attribute<Index>("axis"), node.shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    const Index joined = axis(node);
    Shape result = node.shape(0);
    for (Index i = 1; i < node.input_count(); ++i) {
      Shape part = node.shape(i);
      const Index length =
          part.rank() == result.rank() ? std::exchange(part[joined], result[joined]) : 0;
      if (part != result)
        fail("input ", i, " has shape ", node.shape(i), ", which differs from ", node.shape(0),
             " outside axis ", joined);
      result[joined] = checked_add(result[joined], length);
    }
    node.set_output(0, result);
  }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::usual_shape()}, {{"axis", 1}}};
  }

  struct Kernel {
    // How many slabs of each input are interleaved.
    static Index plan(PlanContext& node) { return node.shape(0).count(0, axis(node)); }

    static void run(RunContext& context, Index slabs, Variadic<In<Any>> inputs, Out<Any> result) {
      const Index stride = result.size() / slabs;
      context.threads().for_ranges(slabs, stride, [&](Index begin, Index end) {
        Index offset = 0;
        for (const In<Any> input : inputs) {
          const Index length = input.size() / slabs;
          for (Index slab = begin; slab < end && length > 0; ++slab) {
            copy_elements(result.type(), input.at(slab * length), result.at(slab * stride + offset),
                          length);
          }
          offset += length;
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
