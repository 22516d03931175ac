// Finds a node's kernel among a provider's.
#pragma once

#include <tenon/graph/analyzed_graph.hpp>

namespace tenon::detail {

inline bool is_among(KernelTable::Entries entries, const OperatorEntry& entry) {
  return std::find(entries.begin(), entries.end(), &entry) != entries.end();
}

// A device kernel cannot have a late output, since the host does not wait for it to run.
inline KernelMatch match_on_device(const KernelTable& device, const AnalyzedGraph& all,
                                   const Node& node, const KernelEnvironment& environment) {
  std::vector<DataType> types(node.inputs.size());
  for (std::size_t i = 0; i < types.size(); ++i) types[i] = all.slot(node.inputs[i]).type;
  const KernelMatch match = match_kernel(
      device, {node.domain, node.op_type, opset_of(all.graph, node), types, node.attributes});
  const auto is_served = [&](const Node& step) {
    const KernelMatch own = match_step(device, step);
    return own && own.functions->expression != nullptr;
  };
  const bool fits = match && match.entry->expand == nullptr &&
                    can_run_early(node, match.entry->schema) &&
                    std::all_of(node.epilogue.begin(), node.epilogue.end(), is_served) &&
                    all.is_accepted(*match.entry, node, environment);
  return fits ? match : KernelMatch{};
}

}  // namespace tenon::detail
