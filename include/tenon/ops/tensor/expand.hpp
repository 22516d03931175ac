#pragma once

#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Expand {
  static constexpr auto schema =
      tenon::schema("Expand", opsets(8, newest_opset), input("input", "T", Arg::strided),
                    input<Index>("shape", Arg::decides_shape), output("output", "T"),
                    constraint("T", addressable_types), Trait::moves);
  using Kernel = detail::StridedKernel<Expand>;

  static void shape(ShapeContext& node) {
    node.set_output(0, symbolic_broadcast(node.symbolic_shape(0), node.symbolic_ints(1)));
  }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    return {broadcast_strides(node.shape(0), node.strides(0), node.output_shape(0))};
  }

  static Workload workload() { return {{Shape{1, 512}, Workload::list({128, 512})}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
