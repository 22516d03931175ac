// All that a session knows of its providers.
#pragma once

#include <tenon/core/options.hpp>
#include <tenon/graph/graph.hpp>
#include <tenon/graph/unsupported.hpp>
#include <tenon/runtime/node_info.hpp>

namespace tenon::detail {

struct ProgramNode;

class Placement {
 public:
  virtual ~Placement() = default;

  // Runs the passes, and puts one node in the place of each part that a provider takes.
  virtual void optimize(Graph& graph) = 0;

  // Null unless the node stands for such a part.
  virtual const std::vector<NodeInfo>* nodes_within(const ProgramNode& node) const = 0;
};

inline void refuse_cpu_fallback(std::span<const Node* const> nodes) {
  std::vector<UnsupportedNodes::Entry> entries;
  entries.reserve(nodes.size());
  for (const Node* node : nodes) {
    entries.push_back({node_label(*node), text("no provider takes it, and ",
                                               options::disable_cpu_fallback.key, " is set")});
  }
  if (!entries.empty()) throw UnsupportedNodes{std::move(entries)};
}

}  // namespace tenon::detail
