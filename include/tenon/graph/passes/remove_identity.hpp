#pragma once

#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

// Makes an Identity's readers read its input. One that names a graph output stays.
inline void remove_identity(Graph& graph, const PassContext& context) {
  Forwarding forwarding{graph};
  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    forwarding.apply(node);
    if (!context.is_standard(node, "Identity") || !node.attributes.empty()) continue;
    if (node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    dropped[i] = forwarding.replace(node.outputs, node.inputs);
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
