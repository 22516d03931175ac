// A program's nodes, as `Session::nodes` lists them.
#pragma once

#include <tenon/runtime/compile.hpp>

namespace tenon::detail {

inline NodeInfo describe_node(const Program& program, const Segment& segment,
                              const ProgramNode& node) {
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
        .push_back(program.values[segment.values[id].id].name);
  }
  return info;
}

inline void describe_nodes(const Program& program, const std::string& scope,
                           std::vector<NodeInfo>& nodes) {
  for (const Segment& segment : program.segments) {
    for (const ProgramNode& node : segment.nodes) {
      const Placement* placement = program.runtime->placement.get();
      if (const auto* within = placement == nullptr ? nullptr : placement->nodes_within(node)) {
        for (const NodeInfo& inner : *within) nodes.emplace_back(inner).name.insert(0, scope);
        continue;
      }
      nodes.push_back(describe_node(program, segment, node));
      const std::string name = nodes.back().name.insert(0, scope);
      for (const NamedSubgraph& inner : node.kernel.subgraphs()) {
        describe_nodes(static_cast<const CompiledSubgraph&>(*inner.subgraph).program(),
                       text(name, "/", inner.name, "/"), nodes);
      }
    }
  }
}

}  // namespace tenon::detail
