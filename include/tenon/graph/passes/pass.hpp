// What the passes share. Each is a function that rewrites a graph without changing its outputs.
#pragma once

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
};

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
