#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <tenon/core/option.hpp>
#include <tenon/graph/graph.hpp>
#include <unordered_map>
#include <vector>

namespace tenon {
namespace detail {

inline bool is_in_a_subgraph(const Graph& graph, std::string_view name) {
  const auto has_name = [&](const Value& value) { return value.name == name; };
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      const Graph* inner = subgraph_in(attribute);
      if (inner != nullptr && (std::any_of(inner->values.begin(), inner->values.end(), has_name) ||
                               is_in_a_subgraph(*inner, name)))
        return true;
    }
  }
  return false;
}

[[noreturn]] inline void refuse_value_name(const Graph& graph, std::string_view name) {
  for (const Node& node : graph.nodes) {
    if (node.name == name && !node.outputs.empty() && node.outputs[0] != no_value)
      fail(Quoted{name}, " is a node, whose value is ", Quoted{graph.values[node.outputs[0]].name});
  }
  if (is_in_a_subgraph(graph, name))
    fail("value ", Quoted{name}, " is inside a branch or a loop, so it cannot be an output");
  std::vector<std::string_view> names(graph.values.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = graph.values[i].name;
  fail("the model has no value ", Quoted{name},
       names.empty() ? "" : text(". Did you mean ", Quoted{nearest(name, names)}, "?"));
}

}  // namespace detail

// Makes these values outputs too, after the graph's own. No pass removes an output, so a node that
// gives one is not fused with its readers.
inline Graph add_outputs(Graph graph, std::span<const std::string> names) {
  if (names.empty()) return graph;
  std::unordered_map<std::string_view, ValueId> ids;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) ids.emplace(graph.values[id].name, id);
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId id : graph.outputs) is_output[id] = true;
  for (const std::string& name : names) {
    const auto found = ids.find(name);
    if (found == ids.end()) detail::refuse_value_name(graph, name);
    if (!is_output[found->second]) graph.outputs.push_back(found->second);
    is_output[found->second] = true;
  }
  return graph;
}

}  // namespace tenon
