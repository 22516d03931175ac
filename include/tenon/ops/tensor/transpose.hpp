#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/tensor/strided_kernel.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Transpose {
  static constexpr auto schema =
      tenon::schema("Transpose", opsets(1, newest_opset), input("data", "T", Arg::strided),
                    output("transposed", "T", Arg::strided), constraint("T", tensor_types),
                    attribute<Ints>("perm"), Trait::widens, Trait::moves);

  static void normalize(GraphEditor& graph, NodeId id) {
    if (graph.rank(graph.node(id).inputs[0]) == 2) drop_defaults(graph, id, {{"perm", {1, 0}}});
  }

  // Large weights are folded only after the patterns, since a product can pack them untransposed.
  static Folding folding(const GraphEditor& graph, const Node& node) {
    constexpr Index large = Index{1} << 20;
    return graph.value(node.inputs[0]).initializer.bytes() >= large ? Folding::after_patterns
                                                                    : Folding::usual;
  }
  static constexpr auto rules = graph_rules(schema, {.normalize = normalize, .folding = folding});

  static constexpr auto built_for = kernel_types(addressable_types);

  struct Kernel : detail::StridedKernel<Transpose> {
    // Whichever side is in a band's own buffer is cut along the band's axis.
    static std::optional<Reach> reach(const BandContext& node) {
      const Shape axes = order(node);
      for (Index axis = 0; axis < node.axis; ++axis) {
        if (axes[axis] != axis) return {};
      }
      if (!node.is_input_banded) return Reach{.inputs = {0}, .input_axis = axes[node.axis]};
      return Reach{.inputs = {0},
                   .output_axis = std::find(axes.begin(), axes.end(), node.axis) - axes.begin()};
    }
  };

  static Shape order(const ShapedNode& node) {
    const Index rank = node.symbolic_shape(0).rank();
    Shape axes;
    for (Index axis = rank; axis-- > 0;) axes.push_back(axis);
    if (!node.has_attribute("perm")) return axes;
    const auto perm = node.attribute<Ints>("perm");
    if (!std::is_permutation(perm.begin(), perm.end(), axes.begin(), axes.end())) {
      fail("attribute 'perm' must name each axis of shape ", node.symbolic_shape(0),
           " once, found ", perm);
    }
    return Shape{perm};
  }

  static void shape(ShapeContext& node) {
    if (!node.has_rank(0) && node.has_attribute("perm"))
      return node.set_output(0,
                             Shape::filled(std::ssize(node.attribute<Ints>("perm")), unknown_dim));
    Shape result;
    for (const Index axis : order(node)) result.push_back(node.symbolic_shape(0)[axis]);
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
