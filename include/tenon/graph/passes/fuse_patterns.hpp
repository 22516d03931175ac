// Puts each operator that declares `fuses` wherever one of its patterns matches.
#pragma once

#include <algorithm>
#include <tenon/graph/passes/pass.hpp>
#include <tenon/graph/pattern_matcher.hpp>

namespace tenon::detail {

class PatternRewrite {
 public:
  PatternRewrite(Graph& graph, const PassContext& context)
      : graph_{graph}, context_{context}, shapes_{graph}, dropped_(graph.nodes.size()) {
    const std::vector<KernelMatch> matches = bind_graph(graph, context.table);
    for (std::size_t i = 0; i < matches.size(); ++i)
      shapes_.infer(graph.nodes[i], *matches[i].entry);
  }

  struct Fusion {
    const OperatorEntry* entry;
    const Pattern* pattern;
  };

  // From the last node back, so that a pattern is tried before those inside it.
  void run(std::span<const Fusion> fusions) {
    PatternMatcher matcher{graph_, context_};
    for (int root = static_cast<int>(graph_.nodes.size()) - 1; root >= 0; --root) {
      for (const Fusion& fusion : fusions) {
        if (dropped_[root]) break;
        const auto take = [&](const PatternMatch& match) {
          if (!replace(root, *fusion.entry, match)) return false;
          matcher.note_replaced(match, graph_.nodes[root]);
          return true;
        };
        if (matcher.match(*fusion.pattern, fusion.entry->schema, root, take)) break;
      }
    }
    drop_nodes(graph_, dropped_);
  }

 private:
  bool replace(int root, const OperatorEntry& entry, const PatternMatch& match) {
    const Schema& schema = entry.schema;
    const Node& last = graph_.nodes[root];
    Node fused{.name = last.name,
               .domain = std::string{schema.domain},
               .op_type = std::string{schema.name},
               .inputs = match.inputs,
               .outputs = {last.outputs[0]},
               .attributes = match.attributes,
               .position = last.position};
    const Index imported = opset_of(graph_, schema.domain);
    const Index opset = imported == 0 ? schema.opsets.last : imported;
    if (!keeps_rank(match) || !is_accepted(entry, fused) || !is_served(entry, fused, opset))
      return false;
    if (imported == 0) graph_.opsets.push_back({fused.domain, opset});
    for (const int node : match.nodes) dropped_[node] = node != root;
    graph_.nodes[root] = std::move(fused);
    return true;
  }

  // A constant of shape [1, 1] adds axes to a value that has fewer.
  bool keeps_rank(const PatternMatch& match) const {
    return match.scalar_rank == 0 ||
           std::all_of(match.inputs.begin(), match.inputs.end(), [&](ValueId id) {
             const Shape* shape = shapes_.slot(id).shape;
             return id == no_value || (shape != nullptr && shape->rank() >= match.scalar_rank);
           });
  }

  bool is_accepted(const OperatorEntry& entry, const Node& fused) const {
    if (entry.accepts == nullptr) return true;
    const NodeArguments arguments{fused, entry.schema};
    const std::vector<Slot> slots = shapes_.slots(arguments);
    KernelReport unused;
    return entry.accepts(KernelInfo{
        fused.attributes, arguments.over(slots.data()), context_.environment, {}, unused});
  }

  bool is_served(const OperatorEntry& entry, const Node& fused, Index opset) const {
    if (!entry.schema.opsets.contains(opset)) return false;
    for (const AttributeSpec& spec : entry.schema.attributes) {
      if (spec.required && find_attribute(fused.attributes, spec.name) == nullptr) return false;
    }
    std::vector<DataType> types;
    types.reserve(fused.inputs.size());
    for (const ValueId id : fused.inputs) types.push_back(shapes_.slot(id).type);
    const KernelMatch kernel =
        match_kernel(context_.table, {fused.domain, fused.op_type, opset, types, fused.attributes});
    return kernel && kernel.output_type(0) == graph_.values[fused.outputs[0]].type;
  }

  Graph& graph_;
  const PassContext& context_;
  FixedShapes shapes_;
  std::vector<bool> dropped_;
};

inline void fuse_patterns(Graph& graph, const PassContext& context) {
  std::vector<PatternRewrite::Fusion> fusions;
  for (const OperatorEntry* entry : context.table.entries()) {
    for (const Pattern& pattern : entry->patterns) {
      const auto is_larger = [&](const auto& other) { return other.pattern->size >= pattern.size; };
      fusions.insert(std::partition_point(fusions.begin(), fusions.end(), is_larger),
                     {entry, &pattern});
    }
  }
  if (!fusions.empty()) PatternRewrite{graph, context}.run(fusions);
}

}  // namespace tenon::detail
