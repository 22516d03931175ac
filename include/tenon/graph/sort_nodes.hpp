#pragma once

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

// Puts each node after those that it reads from, and otherwise keeps their order. The search keeps
// its own stack, since a chain of nodes can be far deeper than the call stack.
inline void sort_nodes(Graph& graph) {
  enum class State : std::uint8_t { waiting, open, placed };
  const std::vector<int> producer = find_producers(graph);
  std::vector<State> states(graph.nodes.size(), State::waiting);
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  std::vector<int> stack;
  for (int root = 0; root < std::ssize(graph.nodes); ++root) {
    stack.push_back(root);
    while (!stack.empty()) {
      const int top = stack.back();
      if (states[top] != State::waiting) {
        if (states[top] == State::open) sorted.push_back(std::move(graph.nodes[top]));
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
  graph.nodes = std::move(sorted);
}

}  // namespace tenon::detail
