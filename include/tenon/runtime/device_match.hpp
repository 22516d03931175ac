// Finds a node's kernel among a provider's.
#pragma once

#include <tenon/graph/fixed_shapes.hpp>

namespace tenon::detail {

inline bool is_among(KernelTable::Entries entries, const OperatorEntry& entry) {
  return std::find(entries.begin(), entries.end(), &entry) != entries.end();
}

// A device's kernel cannot have a late output, since nothing waits for it to run.
inline KernelMatch match_on_device(const KernelTable& device, const Graph& graph, const Node& node,
                                   const FixedShapes& shapes,
                                   const KernelEnvironment& environment) {
  std::vector<DataType> types(node.inputs.size());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = shapes.slot(node.inputs[i]).type;
  const KernelMatch match = match_kernel(
      device, {node.domain, node.op_type, opset_of(graph, node), types, node.attributes});
  if (!match || match.entry->expand != nullptr || !can_run_early(node, match.entry->schema))
    return {};
  if (match.entry->accepts == nullptr) return match;
  const NodeArguments arguments{node, match.entry->schema};
  const std::vector<Slot> slots = shapes.slots(arguments);
  KernelReport unused;
  const KernelInfo info{node.attributes, arguments.over(slots.data()), environment, {}, unused};
  return match.entry->accepts(info) ? match : KernelMatch{};
}

}  // namespace tenon::detail
