#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

// Removes the nodes and constants that no graph output depends on.
inline void remove_dead_nodes(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  const auto is_read = [&](ValueId id) { return graph.uses(id) > 0; };
  for (auto id = static_cast<NodeId>(graph.graph().nodes.size()); id-- > 0;) {
    const std::vector<ValueId>& outputs = graph.node(id).outputs;
    if (std::none_of(outputs.begin(), outputs.end(), is_read)) graph.remove(id);
  }
  for (const ValueId id : graph.graph().constant_initializers()) graph.prune(id);
}

}  // namespace tenon::detail
