#pragma once

#include <tenon/graph/axes.hpp>

namespace tenon {

// A copy of a node whose data is about to be channels-last: the first input, or all of a variadic
// one, and every output. The operator's rule changes whatever else depends on the order of the
// axes. Each function returns false if that cannot be done.
class ChannelsLastForm {
 public:
  ChannelsLastForm(GraphEditor& graph, Node& node, Index rank, bool meets_filters)
      : graph{graph}, node{node}, rank{rank}, meets_filters{meets_filters} {}

  // For an operator that has another one for this layout.
  bool become(std::string_view op_type) const {
    node.set_operator(op_type);
    return true;
  }

  // For one that has an attribute to say so.
  bool set_flag(std::string_view name) const {
    const bool was_set = read_attribute(node.attributes, name, false);
    node.set({std::string{name}, 1});
    return !was_set;
  }

  // An attribute that is one axis.
  bool move_axis(std::string_view name, Index fallback) const {
    const auto axis = read_attribute<Index>(node.attributes, name, fallback);
    if (is_axis(axis)) node.set({std::string{name}, moved(axis)});
    return is_axis(axis);
  }

  // The attribute `axes`, or else this input.
  bool move_axes(Index input) const {
    std::optional<Shape> axes = constant_axes(graph, node, input);
    if (!axes) return false;
    for (Index i = 0; i < axes->rank(); ++i) {
      if (!is_axis((*axes)[i])) return false;
      (*axes)[i] = moved((*axes)[i]);
    }
    set_axes(graph, node, input, *axes);
    return true;
  }

  // An input that is omitted, or a constant that is empty or has `rows` entries for each axis.
  bool move_list(Index input, Index rows = 1) const {
    if (node.input(input) == no_value) return true;
    const Tensor* list = graph.constant(node.input(input));
    if (list == nullptr || list->size() != rows * rank) return list != nullptr && list->size() == 0;
    Tensor rotated = list->clone();
    const auto at = [&](Index i) {
      return static_cast<std::byte*>(rotated.mutable_data()) + rotated.type().bytes(i);
    };
    for (Index first = 0; first < rotated.size(); first += rank)
      std::rotate(at(first + 1), at(first + 2), at(first + rank));
    node.inputs[input] = graph.add_constant(node, "/channels_last_list", rotated);
    return true;
  }

  GraphEditor& graph;
  Node& node;
  Index rank;
  bool meets_filters;  // whether a convolution comes anywhere after the node

 private:
  bool is_axis(Index axis) const { return axis >= -rank && axis < rank; }

  Index moved(Index axis) const {
    axis = (axis + rank) % rank;
    return axis == 1 ? rank - 1 : std::max<Index>(axis - 1, 0);
  }
};

}  // namespace tenon
