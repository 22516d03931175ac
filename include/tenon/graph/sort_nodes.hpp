#pragma once

#include <numeric>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

inline std::vector<int> find_producers(const Graph& graph) {
  std::vector<int> producers(graph.values.size(), -1);
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    for (const ValueId id : graph.nodes[i].outputs) {
      if (id != no_value) producers[id] = i;
    }
  }
  return producers;
}

// Sorts the nodes so that each follows those that it reads from, and otherwise keeps `order`. The
// search has its own stack, since a chain of nodes can be far deeper than the call stack.
inline std::vector<int> topological_order(const Graph& graph, std::span<const int> order,
                                          std::span<const int> producer) {
  enum class State : std::uint8_t { waiting, open, placed };
  std::vector<State> states(graph.nodes.size(), State::waiting);
  std::vector<int> sorted;
  sorted.reserve(graph.nodes.size());
  std::vector<int> stack;
  for (const int root : order) {
    stack.push_back(root);
    while (!stack.empty()) {
      const int top = stack.back();
      if (states[top] != State::waiting) {
        if (states[top] == State::open) sorted.push_back(top);
        states[top] = State::placed;
        stack.pop_back();
        continue;
      }
      states[top] = State::open;
      graph.nodes[top].for_each_use([&](ValueId id) {
        const int source = producer[id];
        if (source < 0 || states[source] == State::placed) return;
        if (states[source] == State::open) {
          fail("the graph has a cycle: ", node_label(graph.nodes[top]), " reads ",
               Quoted{graph.values[id].name}, ", which depends on that node's own output");
        }
        stack.push_back(source);
      });
    }
  }
  return sorted;
}

template <class Item>
void keep_in_order(std::vector<Item>& items, std::span<const int> order) {
  std::vector<Item> kept;
  kept.reserve(order.size());
  for (const int position : order) kept.push_back(std::move(items[position]));
  items = std::move(kept);
}

inline void sort_nodes(Graph& graph) {
  std::vector<int> given(graph.nodes.size());
  std::iota(given.begin(), given.end(), 0);
  keep_in_order(graph.nodes, topological_order(graph, given, find_producers(graph)));
}

}  // namespace tenon::detail
