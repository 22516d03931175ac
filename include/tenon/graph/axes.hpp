// Later opsets moved the attribute `axes` to an input. These helpers handle both forms.
#pragma once

#include <tenon/graph/editor.hpp>

namespace tenon {

// A node's axes, from its input at position `input` or else from the attribute `axes`. There are
// none if they are empty or not constant.
inline std::optional<Shape> constant_axes(const GraphEditor& graph, const Node& node, Index input) {
  Ints axes = read_attribute<Ints>(node.attributes, "axes");
  if (node.input(input) != no_value) {
    const Tensor* list = graph.constant(node.input(input));
    if (list == nullptr || list->type() != type_of<Index>) return {};
    axes = {list->view<Index>().data(), static_cast<std::size_t>(list->size())};
  }
  return axes.empty() || std::ssize(axes) > max_rank ? std::nullopt : std::optional{Shape{axes}};
}

// Sets a node's attribute `axes` if it has one, and otherwise its input at position `input`.
inline void set_axes(GraphEditor& graph, Node& node, Index input, const Shape& axes) {
  const std::vector<Index> list(axes.begin(), axes.end());
  if (node.has("axes")) return node.set({"axes", list});
  node.inputs[input] = graph.add_constant(node, "/axes", Tensor::of({axes.rank()}, list));
}

}  // namespace tenon
