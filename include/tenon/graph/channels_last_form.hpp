#pragma once

#include <tenon/graph/axes.hpp>

namespace tenon {

// What an operator's `channels_last` rule is given: a copy of a node whose data is about to become
// channels-last. The data is the first input (all of it, if variadic) and every output. The rule
// uses these functions to change whatever else depends on the order of the axes. Each returns false
// if that cannot be done.
class ChannelsLastForm {
 public:
  ChannelsLastForm(GraphEditor& graph, Node& node, Index rank, bool meets_filters)
      : graph{graph}, node{node}, rank{rank}, meets_filters{meets_filters} {}

  // Changes the node to another operator, which takes channels-last data.
  bool become(std::string_view op_type) const {
    node.set_operator(op_type);
    return true;
  }

  // Sets an attribute that selects the channels-last layout. Fails if it is set already.
  bool set_flag(std::string_view name) const {
    const bool was_set = read_attribute(node.attributes, name, false);
    node.set({std::string{name}, 1});
    return !was_set;
  }

  // Renumbers an attribute that names one axis. `fallback` is its default.
  bool move_axis(std::string_view name, Index fallback) const {
    const auto axis = read_attribute<Index>(node.attributes, name, fallback);
    if (is_axis(axis)) node.set({std::string{name}, moved(axis)});
    return is_axis(axis);
  }

  // Renumbers the axes in the attribute `axes`, or in the input at this position.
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

  // Reorders a constant input that has `rows` runs of one entry per axis, such as pads. An omitted
  // or empty input needs no change.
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
  Index rank;          // of the data
  bool meets_filters;  // whether a convolution comes anywhere after the node

 private:
  bool is_axis(Index axis) const { return axis >= -rank && axis < rank; }

  Index moved(Index axis) const {
    axis = (axis + rank) % rank;
    return axis == 1 ? rank - 1 : std::max<Index>(axis - 1, 0);
  }
};

}  // namespace tenon
