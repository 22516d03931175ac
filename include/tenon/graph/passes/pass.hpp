// What the passes share. Each is a function that rewrites a graph without changing its outputs.
#pragma once

#include <numeric>
#include <tenon/graph/fixed_shapes.hpp>

namespace tenon::detail {

struct PassContext {
  const KernelTable& table;
  const KernelEnvironment& environment;

  // Whether the node is this ONNX operator, with a meaning that passes know. One that the user has
  // replaced must reach the user's kernel.
  bool is_standard(const Node& node, std::string_view op_type) const {
    return node.is(op_type) && is_untouched(op_type);
  }

  bool is_untouched(std::string_view op_type) const {
    const KernelTable::Entries entries = table.find("", op_type);
    return entries.empty() || !entries.front()->replaces;
  }

  // Whether the engine could run such a node. A pass introduces no other.
  bool holds(const Graph& graph, std::string_view domain, std::string_view op_type,
             std::initializer_list<DataType> inputs) const {
    const Attributes no_attributes;
    const NodeQuery query{
        domain, op_type, opset_of(graph, domain), {inputs.begin(), inputs.size()}, no_attributes};
    return static_cast<bool>(match_kernel(table, query));
  }

  bool holds(const Graph& graph, const Node& node) const {
    std::vector<DataType> types;
    types.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      types.push_back(id == no_value ? DataType{} : graph.values[id].type);
    return static_cast<bool>(match_kernel(
        table, {node.domain, node.op_type, opset_of(graph, node), types, node.attributes}));
  }
};

// Lets the readers of some values read others. Apply it to each node in order.
class Forwarding {
 public:
  explicit Forwarding(const Graph& graph)
      : sources_(graph.values.size()), is_output_(graph.values.size()) {
    std::iota(sources_.begin(), sources_.end(), 0);
    for (const ValueId id : graph.outputs) is_output_[id] = true;
  }

  // It does nothing, and returns false, if one of the values is omitted or is a graph output.
  bool replace(std::span<const ValueId> values, std::span<const ValueId> others) {
    if (values.size() != others.size()) return false;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == no_value || others[i] == no_value || is_output_[values[i]]) return false;
    }
    for (std::size_t i = 0; i < values.size(); ++i) sources_[values[i]] = others[i];
    return true;
  }

  void apply(Node& node) const {
    for (std::vector<ValueId>* uses : {&node.inputs, &node.captures}) {
      for (ValueId& id : *uses) id = id == no_value ? id : sources_[id];
    }
  }

 private:
  std::vector<ValueId> sources_;
  std::vector<bool> is_output_;
};

// By value: the node that has it as its only output, or -1.
inline std::vector<int> sole_producers(const Graph& graph) {
  std::vector<int> producers(graph.values.size(), -1);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    const std::vector<ValueId>& outputs = graph.nodes[i].outputs;
    const auto omitted = std::count(outputs.begin(), outputs.end(), no_value);
    if (omitted + 1 == std::ssize(outputs) && outputs[0] != no_value) producers[outputs[0]] = i;
  }
  return producers;
}

inline bool is_single_constant(const Graph& graph, ValueId id) {
  return id != no_value && graph.values[id].is_constant() &&
         graph.values[id].initializer.size() == 1;
}

inline ValueId add_constant(Graph& graph, const Node& cause, std::string_view suffix,
                            const Tensor& values) {
  return graph.add_value(
      {{text(graph.values[cause.outputs[0]].name, suffix), values.type()}, values});
}

inline void set_attribute(Node& node, Attribute attribute) {
  std::erase_if(node.attributes, [&](const Attribute& old) { return old.name == attribute.name; });
  node.attributes.push_back(std::move(attribute));
}

// Later opsets moved the attribute `axes` to an input. These two take it in either place.
inline std::optional<Shape> constant_axes(const Graph& graph, const Node& node, std::size_t input) {
  Ints axes = read_attribute<Ints>(node.attributes, "axes");
  if (input < node.inputs.size() && node.inputs[input] != no_value) {
    const Value& list = graph.values[node.inputs[input]];
    if (!list.is_constant() || list.type != type_of<Index>) return {};
    axes = {list.initializer.view<Index>().data(),
            static_cast<std::size_t>(list.initializer.size())};
  }
  return axes.empty() || std::ssize(axes) > max_rank ? std::nullopt : std::optional{Shape{axes}};
}

inline void set_axes(Graph& graph, Node& node, std::size_t input, const Shape& axes) {
  const std::vector<Index> list(axes.begin(), axes.end());
  if (find_attribute(node.attributes, "axes") != nullptr)
    return set_attribute(node, {"axes", list});
  node.inputs[input] = add_constant(graph, node, "/axes", Tensor::of({axes.rank()}, list));
}

// Keeps the nodes for which `dropped` is false.
inline void drop_nodes(Graph& graph, const std::vector<bool>& dropped) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    if (dropped[i]) continue;
    if (kept != i) graph.nodes[kept] = std::move(graph.nodes[i]);
    ++kept;
  }
  graph.nodes.resize(kept);
}

}  // namespace tenon::detail
