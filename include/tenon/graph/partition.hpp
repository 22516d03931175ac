// Divides a graph among providers, and takes their parts out of it.
#pragma once

#include <map>
#include <queue>
#include <set>
#include <tenon/graph/analyzed_graph.hpp>
#include <tenon/graph/sort_nodes.hpp>

namespace tenon::detail {

// Who runs a node: one of these, or a provider, by its position.
inline constexpr int on_cpu = -1;
// The owner of a node that depends only on constants and shapes. Each part that needs such a node
// evaluates it while planning.
inline constexpr int in_any_plan = -2;

// By node: whether it could be `in_any_plan`.
inline std::vector<bool> find_shape_nodes(const Graph& graph, std::span<const KernelMatch> matches,
                                          FunctionRef<bool(const OperatorEntry&)> runs_on_host) {
  std::vector<bool> found(graph.nodes.size());
  std::vector<bool> is_known(graph.values.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Node& node = graph.nodes[i];
    const Schema& schema = matches[i].entry->schema;
    bool known = runs_on_host(*matches[i].entry) && can_run_early(node, schema);
    for (Index k = 0; known && k < std::ssize(node.inputs); ++k) {
      const ValueId id = node.inputs[k];
      known = id == no_value || is_known[id] || graph.values[id].is_constant() ||
              schema.input(k).is(Arg::shape_only);
    }
    for (const ValueId id : node.outputs)
      known = known && (id == no_value || graph.values[id].type.is_plain());
    found[i] = known;
    for (const ValueId id : node.outputs) {
      if (id != no_value) is_known[id] = known;
    }
  }
  return found;
}

struct NodeGroup {
  int owner;
  std::vector<int> nodes{};
};

// Groups nodes by owner: each owner in turn takes all of its nodes that are ready. Every group is
// then a contiguous range of one topological order, so no path leaves a group and comes back to it.
// A node that `must_follow` the producer of one of its inputs goes to a later group.
inline std::vector<NodeGroup> group_nodes(const Graph& graph, std::span<const int> owners,
                                          FunctionRef<bool(int node, Index input)> must_follow) {
  const std::vector<int> producers = find_producers(graph);
  std::vector<std::vector<int>> readers(owners.size());
  std::vector<int> awaited(owners.size());
  std::map<int, std::priority_queue<int, std::vector<int>, std::greater<>>> ready;
  for (int i = 0; i < std::ssize(owners); ++i) {
    graph.nodes[i].for_each_use([&](ValueId id) {
      if (producers[id] < 0) return;
      readers[producers[id]].push_back(i);
      ++awaited[i];
    });
    if (awaited[i] == 0) ready[owners[i]].push(i);
  }

  std::vector<NodeGroup> groups;
  std::vector<Index> group_of(owners.size(), -1);
  const auto is_too_soon = [&](int node) {
    const std::vector<ValueId>& inputs = graph.nodes[node].inputs;
    for (Index k = 0; k < std::ssize(inputs); ++k) {
      if (inputs[k] != no_value && producers[inputs[k]] >= 0 &&
          group_of[producers[inputs[k]]] == std::ssize(groups) && must_follow(node, k))
        return true;
    }
    return false;
  };
  const auto has_work = [](const auto& entry) { return !entry.second.empty(); };
  while (std::any_of(ready.begin(), ready.end(), has_work)) {
    NodeGroup group{std::find_if(ready.begin(), ready.end(), has_work)->first};
    std::vector<int> deferred;
    while (!ready[in_any_plan].empty() || !ready[group.owner].empty()) {
      auto& queue = ready[ready[in_any_plan].empty() ? group.owner : in_any_plan];
      const int node = queue.top();
      queue.pop();
      if (owners[node] >= 0 && is_too_soon(node)) {
        deferred.push_back(node);
        continue;
      }
      if (owners[node] >= 0) {
        group_of[node] = std::ssize(groups);
        group.nodes.push_back(node);
      }
      for (const int reader : readers[node]) {
        if (--awaited[reader] == 0) ready[owners[reader]].push(reader);
      }
    }
    for (const int node : deferred) ready[group.owner].push(node);
    if (!group.nodes.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

// A group as a graph of its own, with the ids that its inputs and outputs have in the whole graph.
struct GraphPart {
  Graph graph;
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
};

class PartExtractor {
 public:
  PartExtractor(const AnalyzedGraph& all, std::span<const int> owners)
      : graph_{all.graph},
        owners_{owners},
        known_{all.known},
        producers_{find_producers(all.graph)} {}

  // `is_read_outside` is by value.
  GraphPart extract(const std::set<int>& nodes, const std::vector<bool>& is_read_outside) const {
    GraphPart part;
    part.graph.name = graph_.name;
    part.graph.ir_version = graph_.ir_version;
    part.graph.opsets = graph_.opsets;
    std::map<ValueId, ValueId> own;
    for (const int position : nodes) {
      Node node = graph_.nodes[position];
      for (ValueId& id : node.inputs) {
        if (id == no_value) continue;
        const auto [entry, is_new] = own.try_emplace(id);
        if (is_new) entry->second = import(part, id);
        id = entry->second;
      }
      for (ValueId& id : node.outputs) {
        if (id == no_value) continue;
        const Value& value = graph_.values[id];
        own[id] = part.graph.add_value({{value.name, value.type}});
        if (owners_[position] >= 0 && is_read_outside[id]) {
          part.outputs.push_back(id);
          part.graph.outputs.push_back(own[id]);
        }
        id = own[id];
      }
      part.graph.nodes.push_back(std::move(node));
    }
    return part;
  }

  // The nodes, with all those `in_any_plan` that they depend on.
  std::set<int> with_shape_nodes(std::vector<int> open) const {
    std::set<int> all{open.begin(), open.end()};
    while (!open.empty()) {
      const Node& node = graph_.nodes[open.back()];
      open.pop_back();
      node.for_each_use([&](ValueId id) {
        const int source = producers_[id];
        if (source >= 0 && owners_[source] == in_any_plan && all.insert(source).second)
          open.push_back(source);
      });
    }
    return all;
  }

  // For each value: whether it is a graph output, or is read by the CPU or by a part other than its
  // own.
  std::vector<bool> find_borders(std::span<const std::set<int>> parts) const {
    std::vector<bool> crosses(graph_.values.size());
    for (const ValueId id : graph_.outputs) crosses[id] = true;
    const auto mark = [&](ValueId id) { crosses[id] = true; };
    for (std::size_t i = graph_.nodes.size(); i-- > 0;) {
      const std::vector<ValueId>& outputs = graph_.nodes[i].outputs;
      const auto is_marked = [&](ValueId id) { return id != no_value && crosses[id]; };
      if (owners_[i] == on_cpu ||
          (owners_[i] == in_any_plan && std::any_of(outputs.begin(), outputs.end(), is_marked)))
        graph_.nodes[i].for_each_use(mark);
    }
    for (const std::set<int>& nodes : parts) {
      for (const int position : nodes) {
        graph_.nodes[position].for_each_use([&](ValueId id) {
          if (!nodes.contains(producers_[id])) mark(id);
        });
      }
    }
    return crosses;
  }

 private:
  ValueId import(GraphPart& part, ValueId id) const {
    const Value& value = graph_.values[id];
    if (value.is_constant()) return part.graph.add_value(value);
    ValueInfo info{value.name, value.type};
    // What a file declares of a computed value is not checked, so it is not passed on.
    if (const std::optional<Shape>& shape = known_[id].shape) {
      info.dimensions = producers_[id] < 0 && value.type.is_tensor()
                            ? value.dimensions
                            : std::vector<Dimension>(shape->begin(), shape->end());
    }
    part.inputs.push_back(id);
    return part.graph.inputs.emplace_back(part.graph.add_value({std::move(info)}));
  }

  const Graph& graph_;
  std::span<const int> owners_;
  std::span<const SymbolicValue> known_;
  std::vector<int> producers_;
};

inline std::vector<GraphPart> extract_parts(const AnalyzedGraph& all, std::span<const int> owners,
                                            std::span<const NodeGroup> groups) {
  const PartExtractor extractor{all, owners};
  std::vector<std::set<int>> members(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i)
    members[i] = extractor.with_shape_nodes(groups[i].nodes);
  const std::vector<bool> borders = extractor.find_borders(members);
  std::vector<GraphPart> parts(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) parts[i] = extractor.extract(members[i], borders);
  return parts;
}

}  // namespace tenon::detail
