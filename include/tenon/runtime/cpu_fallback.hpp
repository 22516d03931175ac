#pragma once

#include <tenon/core/options.hpp>
#include <tenon/graph/graph.hpp>
#include <tenon/graph/unsupported.hpp>

namespace tenon::detail {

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
