#pragma once

#include <tenon/ops/norm/row_norm.hpp>

namespace tenon::ops::inline TENON_ABI {

struct RMSNormalization {
  static constexpr auto schema = tenon::schema(
      "RMSNormalization", opsets(23, newest_opset), input("X", "T", Arg::reusable | Arg::converted),
      input("scale", "T"), output("Y", "T"), constraint("T", float_types), attribute<Index>("axis"),
      attribute<float>("epsilon"), attribute<Index>("stash_type"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    detail::first_normalized_axis(node, node.shape(0).rank());
    expect_broadcasts_to("scale", node.shape(1), node.shape(0));
    same_shape_as_input(node);
  }

  static Workload workload() { return detail::row_norm_workload(2); }

  template <class T>
  using Kernel = detail::RowNorm<T, false>;
};

}  // namespace tenon::ops::inline TENON_ABI
