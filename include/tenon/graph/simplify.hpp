// The part of `optimize` that leaves a standard model, with the opsets and types that it had.
#pragma once

#include <tenon/graph/optimize.hpp>

namespace tenon::detail {

// Folds a lowered copy, whose values have the same numbers, and takes over its constants.
inline void fold_through_lowering(Graph& graph, const PassContext& context) {
  Graph lowered = graph;
  for (const Node& node : graph.nodes) {
    std::copy_if(node.outputs.begin(), node.outputs.end(), std::back_inserter(lowered.outputs),
                 [](ValueId id) { return id != no_value; });
  }
  lower(lowered, context, false);
  fold_constants(lowered, context, Folding::for_a_file);
  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = 0; i < dropped.size(); ++i) {
    const std::vector<ValueId>& outputs = graph.nodes[i].outputs;
    dropped[i] = std::all_of(outputs.begin(), outputs.end(), [&](ValueId id) {
      return id == no_value ||
             (lowered.values[id].is_constant() && lowered.values[id].type.is_tensor());
    });
    for (const ValueId id : outputs) {
      if (dropped[i] && id != no_value)
        graph.values[id].initializer = lowered.values[id].initializer;
    }
  }
  drop_nodes(graph, dropped);
}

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

inline void simplify(Graph& graph, const PassContext& context) {
  const PassSwitches switches{context.environment.config};
  const auto apply = [&](const Pass& pass) {
    if (switches.allow(pass)) pass.rewrite(graph, context);
  };
  for (const Pass& pass : untyped_passes) apply(pass);
  bind_graph(graph, context.table);
  apply({"fold_constants", fold_through_lowering, true});
  apply({"merge_duplicates", merge_duplicates, true});
  apply({"remove_dead_nodes", remove_dead_nodes, true});
  for (Node& node : graph.nodes) {
    std::vector<std::shared_ptr<const Graph>> simplified;
    std::vector<ValueId> still_captured;
    auto captured = node.captures.begin();
    for_each_subgraph(graph, node, [&](const std::string& /*name*/, Graph subgraph) {
      // The declared shapes may be those of the first turn alone.
      const std::vector<Value> declared = subgraph.values;
      for (const ValueId id : subgraph.inputs) subgraph.values[id].dimensions.reset();
      simplify(subgraph, context);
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
  apply({"remove_dead_nodes", remove_dead_nodes, true});
}

}  // namespace tenon::detail
