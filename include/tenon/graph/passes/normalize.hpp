#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

inline void normalize(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  for (const NodeId id : graph.nodes()) {
    if (!graph.contains(id)) continue;
    if (const auto rule = graph.rules(id).normalize) rule(graph, id);
  }
}

}  // namespace tenon::detail
