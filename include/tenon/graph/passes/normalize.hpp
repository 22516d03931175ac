// Gives one spelling to what exporters write in several, so that patterns need only that one.
#pragma once

#include <tenon/graph/partial_shapes.hpp>

namespace tenon::detail {

inline void drop_default_attributes(Node& node, Rank rank) {
  const auto drop = [&](std::string_view name, const auto& fallback) {
    std::erase_if(node.attributes, [&](const Attribute& attribute) {
      const auto* value = std::get_if<std::remove_cvref_t<decltype(fallback)>>(&attribute.value);
      return attribute.name == name && value != nullptr && *value == fallback;
    });
  };
  if (is_any_of(node, {"Cast", "DequantizeLinear", "QuantizeLinear", "ReduceMean"})) {
    for (const char* name : {"keepdims", "saturate"}) drop(name, Index{1});
    for (const char* name : {"block_size", "noop_with_empty_axes", "output_dtype", "precision"})
      drop(name, Index{0});
  } else if (node.is("Transpose") && rank.is(2)) {
    drop("perm", std::vector<Index>{1, 0});
  } else if (node.is("Gemm")) {
    for (const char* name : {"alpha", "beta"}) drop(name, 1.0F);
    drop("transA", Index{0});
  }
}

// The last axis becomes -1, and the axis of a single scale goes.
inline void normalize_axes(Graph& graph, Node& node, Rank rank) {
  if (node.is("Softmax")) {
    const auto axis =
        read_attribute<Index>(node.attributes, "axis", opset_of(graph, node) < 13 ? 1 : -1);
    if (axis == -1 || (rank.exact && axis == rank.least - 1)) set_attribute(node, {"axis", -1});
  } else if (node.is("ReduceMean")) {
    const std::optional<Shape> axes = constant_axes(graph, node, 1);
    if (axes && rank.exact && rank.least > 0 && *axes == Shape{rank.least - 1})
      set_axes(graph, node, 1, {-1});
  } else if (is_any_of(node, {"DequantizeLinear", "QuantizeLinear"}) &&
             is_single_constant(graph, node.inputs[1]) &&
             find_attribute(node.attributes, "block_size") == nullptr) {
    std::erase_if(node.attributes,
                  [](const Attribute& attribute) { return attribute.name == "axis"; });
  }
}

// It also removes casts that change nothing.
inline void normalize(Graph& graph, const PassContext& context) {
  const PartialShapes shapes{graph, bind_graph(graph, context.table)};
  Forwarding forwarding{graph};
  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    forwarding.apply(node);
    if (node.inputs.empty() || !context.is_standard(node, node.op_type)) continue;
    drop_default_attributes(node, shapes.rank(node.inputs[0]));
    normalize_axes(graph, node, shapes.rank(node.inputs[0]));
    if (node.is("Cast") && graph.values[node.inputs[0]].type == graph.values[node.outputs[0]].type)
      dropped[i] = forwarding.replace(node.outputs, node.inputs);
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
