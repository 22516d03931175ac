// Puts each operator that declares `fuses` wherever one of its patterns matches.
#pragma once

#include <algorithm>
#include <tenon/graph/passes/pass.hpp>
#include <tenon/graph/pattern_matcher.hpp>

namespace tenon::detail {

class PatternRewrite {
 public:
  PatternRewrite(Graph& graph, const PassContext& context)
      : graph_{graph},
        context_{context},
        matches_{bind_graph(graph, context.table)},
        shapes_{graph, matches_},
        matcher_{graph, context, matches_, shapes_},
        dropped_(graph.nodes.size()) {}

  struct Fusion {
    const OperatorEntry* entry;
    const Pattern* pattern;
  };

  // From the last node back, so that a pattern is tried before those inside it.
  void run(std::span<const Fusion> fusions) {
    for (int root = static_cast<int>(graph_.nodes.size()) - 1; root >= 0; --root) {
      for (const Fusion& fusion : fusions) {
        if (dropped_[root]) break;
        const auto take = [&](const PatternMatch& match) {
          return replace(root, *fusion.entry, match);
        };
        if (matcher_.match(*fusion.pattern, fusion.entry->schema, root, take)) break;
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
    if (!is_accepted(entry, fused) || !is_served(entry, fused, opset)) return false;
    if (imported == 0) graph_.opsets.push_back({fused.domain, opset});
    matcher_.note_replaced(match, fused, dropped_);
    graph_.nodes[root] = std::move(fused);
    return true;
  }

  bool is_accepted(const OperatorEntry& entry, const Node& fused) const {
    if (entry.accepts == nullptr) return true;
    const NodeArguments arguments{fused, entry.schema};
    const std::vector<Slot> slots = shapes_.fixed().slots(arguments);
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
    for (const ValueId id : fused.inputs) types.push_back(shapes_.fixed().slot(id).type);
    const KernelMatch kernel =
        match_kernel(context_.table, {fused.domain, fused.op_type, opset, types, fused.attributes});
    return kernel && kernel.output_type(0) == graph_.values[fused.outputs[0]].type;
  }

  Graph& graph_;
  const PassContext& context_;
  std::vector<KernelMatch> matches_;
  PartialShapes shapes_;
  PatternMatcher matcher_;
  std::vector<bool> dropped_;
};

inline void fuse_patterns(Graph& graph, const PassContext& context) {
  // A user's operators go first, and then the larger patterns.
  const auto precedence = [](const PatternRewrite::Fusion& fusion) {
    return std::pair{fusion.entry->schema.domain != internal_domain, fusion.pattern->size};
  };
  std::vector<PatternRewrite::Fusion> fusions;
  for (const OperatorEntry* entry : context.table.entries()) {
    for (const Pattern& pattern : entry->patterns) {
      const PatternRewrite::Fusion fusion{entry, &pattern};
      const auto is_earlier = [&](const auto& other) {
        return precedence(other) >= precedence(fusion);
      };
      fusions.insert(std::partition_point(fusions.begin(), fusions.end(), is_earlier), fusion);
    }
  }
  if (!fusions.empty()) PatternRewrite{graph, context}.run(fusions);
}

}  // namespace tenon::detail
