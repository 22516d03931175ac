#pragma once

#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

// Removes the nodes and constants that no graph output depends on.
inline void remove_dead_nodes(Graph& graph, const PassContext& /*context*/) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId id : graph.outputs) needed[id] = true;
  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    dropped[i] = std::none_of(node.outputs.begin(), node.outputs.end(),
                              [&](ValueId id) { return id != no_value && needed[id]; });
    if (!dropped[i]) node.for_each_use([&](ValueId id) { needed[id] = true; });
  }
  drop_nodes(graph, dropped);
  for (const ValueId id : graph.constant_initializers()) {
    if (!needed[id]) graph.values[id].initializer = {};
  }
}

}  // namespace tenon::detail
