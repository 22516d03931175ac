// A kernel graph's nodes, as `Session::nodes` lists them.
#pragma once

#include <tenon/runtime/placed_part.hpp>
#include <tenon/runtime/subgraph_runner.hpp>

namespace tenon::detail::inline TENON_MODE {

inline NodeInfo describe_node(const KernelGraph& kernel_graph, const Segment& segment,
                              const KernelNode& node) {
  const Schema& schema = node.kernel.schema();
  const KernelReport& report = node.kernel.report();
  NodeInfo info{name_or_number(node.name, node.position),
                std::string{schema.domain},
                std::string{schema.name},
                {},
                node.for_shapes_alone ? "shape only" : report.variant,
                report.unmet,
                {},
                {}};
  for (std::size_t i = 0; i < schema.constraints.size(); ++i) {
    if (node.types.bound[i].defined())
      append_item(info.types, text(schema.constraints[i].name, "=", node.types.bound[i]), " ");
  }
  for (Index i = 0; i < std::ssize(node.arguments.ids); ++i) {
    const ValueId id = node.arguments.ids[i];
    if (id == no_value) continue;
    (node.arguments.is_output(i) ? info.outputs : info.inputs)
        .push_back(kernel_graph.values[segment.values[id].id].name);
  }
  return info;
}

inline void describe_nodes(const KernelGraph& kernel_graph, const std::string& scope,
                           std::vector<NodeInfo>& nodes) {
  for (const Segment& segment : kernel_graph.segments) {
    for (const KernelNode& node : segment.nodes) {
      if (node.part != nullptr) {
        for (const NodeInfo& inner : static_cast<const PlacedPart&>(*node.part).nodes)
          nodes.emplace_back(inner).name.insert(0, scope);
        continue;
      }
      nodes.push_back(describe_node(kernel_graph, segment, node));
      const std::string name = nodes.back().name.insert(0, scope);
      for (const NamedSubgraph& inner : node.kernel.subgraphs()) {
        describe_nodes(static_cast<const SubgraphRunner&>(*inner.subgraph).kernel_graph(),
                       text(name, "/", inner.name, "/"), nodes);
      }
    }
  }
}

}  // namespace tenon::detail::inline TENON_MODE
