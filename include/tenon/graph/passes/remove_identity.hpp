#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

// Makes an Identity's readers read its input. One that names a graph output stays.
inline void remove_identity(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  for (const NodeId id : graph.nodes()) {
    const Node& node = graph.node(id);
    if (!graph.is(id, "Identity") || !node.attributes.empty()) continue;
    if (node.inputs.size() != 1 || node.outputs.size() != 1) continue;
    if (node.inputs[0] == no_value || node.outputs[0] == no_value) continue;
    if (graph.forward(node.outputs[0], node.inputs[0])) graph.remove(id);
  }
}

// A cast of a 16-bit float to its own type would otherwise make lowering round the value.
inline void remove_idle_casts(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  for (const NodeId id : graph.nodes()) {
    if (!graph.is(id, "Cast")) continue;
    const ValueId from = graph.node(id).inputs[0];
    const ValueId to = graph.node(id).outputs[0];
    const DataType type = graph.value(from).type;
    if (to != no_value && half_float_types.contains(type) && graph.value(to).type == type &&
        graph.forward(to, from))
      graph.remove(id);
  }
}

}  // namespace tenon::detail
