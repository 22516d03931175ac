// The pipeline for a file, on a graph and on its subgraphs.
#pragma once

#include <tenon/graph/pipeline.hpp>

namespace tenon::detail::inline TENON_MODE {

// A subgraph's output must come from one of its own nodes.
inline void give_outputs_nodes(Graph& subgraph) {
  for (ValueId& id : subgraph.outputs) {
    if (!subgraph.values[id].is_constant()) continue;
    ValueInfo copy = subgraph.values[id].info();
    copy.name = text(copy.name, "/", subgraph.values.size());
    const ValueId constant = std::exchange(id, subgraph.add_value({std::move(copy)}));
    subgraph.nodes.push_back({.op_type = "Identity", .inputs = {constant}, .outputs = {id}});
  }
}

inline void simplify(Graph& graph, const KernelTable& table, const KernelEnvironment& environment) {
  const Pipeline pipeline{.table = table, .environment = environment, .is_for_a_file = true};
  graph = run_pipeline(std::move(graph), pipeline).graph;
  const std::vector<int> uses_before = graph.use_counts();
  for (Node& node : graph.nodes) {
    std::vector<std::shared_ptr<const Graph>> simplified;
    std::vector<ValueId> still_captured;
    auto captured = node.captures.begin();
    for_each_subgraph(graph, node, [&](const std::string& /*name*/, Graph subgraph) {
      const std::vector<Value> declared = subgraph.values;
      forget_input_dimensions(subgraph);
      simplify(subgraph, table, environment);
      for (const ValueId id : subgraph.inputs)
        subgraph.values[id].dimensions = declared[id].dimensions;
      const std::vector<int> uses = subgraph.use_counts();
      for (const ValueId id : std::exchange(subgraph.captures, {})) {
        subgraph.values[id].initializer = {};  // the enclosing graph stores it
        const ValueId outer = *captured++;
        if (uses[id] == 0) continue;
        subgraph.captures.push_back(id);
        still_captured.push_back(outer);
      }
      give_outputs_nodes(subgraph);
      simplified.push_back(std::make_shared<const Graph>(std::move(subgraph)));
    });
    node.captures = std::move(still_captured);
    auto next = simplified.begin();
    for (Attribute& attribute : node.attributes) {
      if (subgraph_in(attribute) != nullptr) attribute.value = *next++;
    }
  }
  // What the subgraphs no longer capture may be dead.
  if (graph.use_counts() != uses_before) graph = run_pipeline(std::move(graph), pipeline).graph;
}

}  // namespace tenon::detail::inline TENON_MODE
