#pragma once

#include <numeric>
#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

// Makes an Identity's readers read its input. One that names a graph output stays.
inline void remove_identity(Graph& graph, const PassContext& context) {
  std::vector<ValueId> source(graph.values.size());
  std::iota(source.begin(), source.end(), 0);
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId id : graph.outputs) is_output[id] = true;

  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    for (std::vector<ValueId>* uses : {&node.inputs, &node.captures}) {
      for (ValueId& id : *uses) id = id == no_value ? id : source[id];
    }
    if (!context.is_standard(node, "Identity") || !node.attributes.empty()) continue;
    if (node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    if (node.inputs[0] == no_value || node.outputs[0] == no_value || is_output[node.outputs[0]])
      continue;
    source[node.outputs[0]] = node.inputs[0];
    dropped[i] = true;
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
