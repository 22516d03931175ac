// Makes a graph fit to compile: fixes its inputs' shapes, and refuses what only a run can decide.
#pragma once

#include <map>
#include <tenon/core/option.hpp>
#include <tenon/graph/analyzed_graph.hpp>

namespace tenon::detail {

// The position in `ids` of the value with this name.
inline Index position_of(const Graph& graph, std::span<const ValueId> ids, std::string_view kind,
                         std::string_view name) {
  std::vector<std::string_view> names;
  for (const ValueId id : ids) {
    if (graph.values[id].name == name) return std::ssize(names);
    names.emplace_back(graph.values[id].name);
  }
  fail("the model has no ", kind, " ", Quoted{name},
       names.empty() ? "" : text(". Did you mean ", Quoted{nearest(name, names)}, "?"));
}

inline void freeze_initializers(Graph& graph) {
  graph.inputs = graph.required_inputs();
  for (Value& value : graph.values) value.overridable = false;
}

// Gives the inputs these shapes. A named dimension of any other input takes the size that the name
// has in these.
inline void fix_input_shapes(Graph& graph, std::span<const std::pair<std::string, Shape>> shapes) {
  const auto fix = [](Value& input, const Shape& shape) {
    input.dimensions = std::vector<Dimension>(shape.begin(), shape.end());
  };
  std::map<std::string, Index> sizes;
  for (const auto& [name, shape] : shapes) {
    Value& input = graph.values[graph.inputs[position_of(graph, graph.inputs, "input", name)]];
    if (!input.accepts(shape))
      fail("input ", Quoted{name}, " is ", describe_type(input), ", so it cannot have shape ",
           shape);
    for (Index axis = 0; input.dimensions && axis < std::ssize(*input.dimensions); ++axis) {
      const Dimension& dimension = (*input.dimensions)[axis];
      if (!dimension.name.empty()) sizes.emplace(dimension.name, shape[axis]);
    }
    fix(input, shape);
    if (input.overridable && input.initializer.shape() != shape) input = {input.info()};
  }
  std::string unfixed;
  for (const ValueId id : graph.inputs) {
    Value& input = graph.values[id];
    if (input.overridable) fix(input, input.initializer.shape());
    for (std::size_t axis = 0; input.dimensions && axis < input.dimensions->size(); ++axis) {
      Dimension& dimension = (*input.dimensions)[axis];
      if (const auto size = sizes.find(dimension.name); size != sizes.end())
        dimension = size->second;
    }
    if (!input.fixed_shape())
      append_item(unfixed, text(Quoted{input.name}, " (", describe_type(input), ")"));
  }
  if (!unfixed.empty())
    fail("a compiled model has fixed shapes: give --shape NAME=1x128 for input ", unfixed);
}

// Why the node needs a session, or nothing. `known` marks the values that planning can work out.
inline std::string obstacle_to_compiling(const Graph& graph, const Node& node, const Schema& schema,
                                         const std::vector<bool>& known) {
  for (const Attribute& attribute : node.attributes) {
    if (subgraph_in(attribute) != nullptr) return "it has a subgraph";
    const Tensor* tensor = std::get_if<Tensor>(&attribute.value);
    if (tensor != nullptr && !tensor->type().is_plain()) {
      return text("attribute ", Quoted{attribute.name}, " is ", tensor->type(),
                  ", which needs the heap");
    }
  }
  for (const Parameter& output : schema.outputs) {
    if (output.is(Arg::late))
      return text("the shape of ", output.name, " is known only by running");
  }
  const NodeArguments arguments{node, schema};
  for (Index i = 0; i < std::ssize(arguments.ids); ++i) {
    if (arguments.ids[i] == no_value) continue;
    const Value& value = graph.values[arguments.ids[i]];
    if (!value.type.is_plain())
      return text(Quoted{value.name}, " is ", value.type, ", which needs the heap");
    if (!arguments.is_output(i) && schema.input(i).is(Arg::decides_shape) &&
        !known[arguments.ids[i]]) {
      return text("its output's shape depends on the values of ", Quoted{value.name},
                  graph.overridable_initializers().empty()
                      ? ""
                      : "; --freeze-initializers makes the model's defaults constant");
    }
  }
  return {};
}

inline void refuse_dynamic_nodes(const Graph& graph, std::span<const KernelMatch> matches) {
  std::vector<bool> known(graph.values.size());
  for (const ValueId id : graph.constant_initializers()) known[id] = true;
  std::vector<UnsupportedNodes::Entry> faults;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Schema& schema = matches[i].entry->schema;
    const std::string obstacle = obstacle_to_compiling(graph, node, schema, known);
    if (!obstacle.empty()) faults.push_back({node_label(node), "cannot be compiled: " + obstacle});
    bool from_shapes = can_run_early(node, schema);
    for (Index k = 0; k < std::ssize(node.inputs); ++k) {
      const ValueId id = node.inputs[k];
      from_shapes =
          from_shapes && (id == no_value || known[id] || schema.input(k).is(Arg::shape_only));
    }
    for (const ValueId id : node.outputs) {
      if (id != no_value) known[id] = from_shapes;
    }
  }
  if (!faults.empty()) throw UnsupportedNodes{std::move(faults)};
  for (const std::vector<ValueId>* ids : {&graph.inputs, &graph.outputs}) {
    for (const ValueId id : *ids) {
      const Value& value = graph.values[id];
      if (!value.type.is_plain())
        fail(Quoted{value.name}, " is ", value.type, ", which a compiled model cannot hold");
    }
  }
}

}  // namespace tenon::detail
