#pragma once

#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Transpose {
  static constexpr auto schema =
      tenon::schema("Transpose", opsets(1, newest_opset), input("data", "T", Arg::strided),
                    output("transposed", "T"), constraint("T", tensor_types),
                    attribute<Ints>("perm"), Trait::widens);
  static constexpr auto built_for = kernel_types(addressable_types);
  using Kernel = detail::StridedKernel<Transpose>;

  static Shape order(const ShapedNode& node) {
    const Index rank = node.shape(0).rank();
    Shape axes;
    for (Index axis = rank; axis-- > 0;) axes.push_back(axis);
    if (!node.has_attribute("perm")) return axes;
    const auto perm = node.attribute<Ints>("perm");
    if (!std::is_permutation(perm.begin(), perm.end(), axes.begin(), axes.end())) {
      fail("attribute 'perm' must name each axis of shape ", node.shape(0), " once, found ", perm);
    }
    return Shape{perm};
  }

  static void shape(ShapeContext& node) {
    Shape result;
    for (const Index axis : order(node)) result.push_back(node.shape(0)[axis]);
    node.set_output(0, result);
  }

  static StridedView view(const PlanContext& node, Index /*output*/) {
    const Shape strides = node.strides(0);
    StridedView result;
    for (const Index axis : order(node)) result.strides.push_back(strides[axis]);
    return result;
  }
};

}  // namespace tenon::ops::inline TENON_ABI
