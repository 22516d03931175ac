// Helpers for matching the nodes into which an exporter has decomposed attention.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/numbers.hpp>
#include <tenon/graph/rules.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class Spelling {
 protected:
  explicit Spelling(GraphEditor& graph) : graph_{graph} {}

  // An input of the value's producer, if that is an `op_type` node. Otherwise `no_value`.
  ValueId operand(ValueId id, std::string_view op_type, Index input = 0) const {
    const NodeId source = graph_.producer(id);
    return graph_.is(source, op_type) ? graph_.node(source).input(input) : no_value;
  }

  // The first input of the value's producer, if that is an `op_type` node. Otherwise the value.
  ValueId before(ValueId id, std::string_view op_type) const {
    const ValueId input = operand(id, op_type);
    return input == no_value ? id : input;
  }

  ValueId before_widening(ValueId id) const {
    const ValueId input = operand(id, "Cast");
    const bool widens = input != no_value && graph_.value(id).type == type_of<float> &&
                        types<Float16, BFloat16>.contains(graph_.value(input).type);
    return widens ? input : id;
  }

  // The size of axis `-back`. An axis that the value lacks has size 1, as in broadcasting.
  Index dim_from_end(ValueId id, Index back) const {
    const std::optional<Shape> shape = graph_.shape(id);
    return !shape ? unknown_dim : back > shape->rank() ? 1 : (*shape)[shape->rank() - back];
  }

  // The integers that the value's producer has as a constant second input, or as this attribute.
  std::vector<Index> list(ValueId id, std::string_view attribute = {}) const {
    const Node& node = graph_.node(graph_.producer(id));
    const Tensor* given = graph_.constant(node.input(1));
    if (given != nullptr && given->type() == type_of<Index>) return given->to_vector<Index>();
    const auto values = read_attribute<Ints>(node.attributes, attribute, {});
    return {values.begin(), values.end()};
  }

  ValueId before_transpose(ValueId id, const std::vector<Index>& order) const {
    const ValueId input = operand(id, "Transpose");
    return input != no_value && list(id, "perm") == order ? input : no_value;
  }

  // The axes that an Unsqueeze adds, sorted, where 1 is the last axis. Empty if unknown.
  std::vector<Index> added_axes(ValueId id) const {
    const std::optional<Index> rank = graph_.rank(id);
    if (operand(id, "Unsqueeze") == no_value || !rank) return {};
    std::vector<Index> axes = list(id, "axes");
    for (Index& axis : axes) axis = axis < 0 ? -axis : *rank - axis;
    std::sort(axes.begin(), axes.end());
    return axes;
  }

  // The value of every element, if the tensor is known to be filled with one number.
  std::optional<double> uniform(ValueId id) const {
    id = before(before_widening(before(id, "Expand")), "Expand");
    Tensor number = graph_.is_single_constant(id) ? *graph_.constant(id) : Tensor{};
    if (operand(id, "ConstantOfShape") != no_value)
      number = read_attribute(graph_.node(graph_.producer(id)).attributes, "value",
                              Tensor::scalar(0.0F));
    if (number.size() != 1 || !(numeric_types | types<bool>).contains(number.type())) return {};
    return read_number(number.type(), number.data(), 0);
  }

  // Inserts a node with one output.
  ValueId insert(NodeId reader, Node node) {
    const ValueId result =
        graph_.add_value({{text(graph_.value(node.inputs[0]).name, "/", node.op_type)}});
    node.outputs = {result};
    graph_.insert(reader, std::move(node));
    return result;
  }

  GraphEditor& graph_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
