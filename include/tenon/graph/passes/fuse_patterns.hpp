// Puts each operator that declares `fuses` wherever one of its patterns matches.
#pragma once

#include <algorithm>
#include <map>
#include <tenon/graph/passes/lower.hpp>
#include <tenon/graph/pattern_matcher.hpp>

namespace tenon::detail {

class PatternRewrite {
 public:
  PatternRewrite(BoundGraph& graph, const KernelEnvironment& environment)
      : graph_{graph}, environment_{environment} {}

  struct Fusion {
    const OperatorEntry* entry;
    const Pattern* pattern;
  };

  // From the last node back, so that a pattern is tried before those inside it.
  void run(std::span<const Fusion> fusions, std::span<PatternReport> reports) {
    for (NodeId root = last_node(); root >= 0; --root) {
      for (const Fusion& fusion : fusions) {
        if (!graph_.contains(root)) break;
        const PatternMatcher matcher{graph_, *fusion.pattern, fusion.entry->schema};
        const auto take = [&](const PatternMatch& match) {
          return replace(root, *fusion.entry, match);
        };
        if (!matcher.match(root, take)) continue;
        for (PatternReport& report : reports) {
          if (report.entry != fusion.entry) continue;
          ++report.fused;
          misses_.erase({&report, root});
        }
        break;
      }
    }
    for (const auto& [place, miss] : misses_) {
      PatternReport& report = *place.first;
      if (!miss.node.empty() && miss.terms >= report.terms)
        report = {report.entry, report.fused, miss.terms, miss.node, miss.obstacle};
    }
  }

  // Tries an operator's patterns at every node, and changes nothing. `run` then reports the closest
  // miss among the nodes that it did not fuse.
  void explain(PatternReport& report) {
    const OperatorEntry& entry = *report.entry;
    for (NodeId root = last_node(); root >= 0; --root) {
      PatternReport& miss = misses_[{&report, root}] = {&entry};
      for (const Pattern& pattern : entry.patterns) {
        const PatternMatcher matcher{graph_, pattern, entry.schema, &miss};
        matcher.match(root, [&](const PatternMatch& match) {
          const char* refusal = obstacle(entry, fused_node(root, entry.schema, match));
          PatternMatch whole = match;
          whole.terms += refusal == nullptr ? 2 : 1;
          return matcher.miss(whole, refusal != nullptr
                                         ? refusal
                                         : "it matches, but another pattern took the nodes first");
        });
      }
    }
  }

 private:
  NodeId last_node() const { return static_cast<NodeId>(graph_.graph().nodes.size()) - 1; }

  Node fused_node(NodeId root, const Schema& schema, const PatternMatch& match) const {
    const Node& last = graph_.node(root);
    return {.name = last.name,
            .domain = std::string{schema.domain},
            .op_type = std::string{schema.name},
            .inputs = match.inputs,
            .outputs = {last.outputs[0]},
            .attributes = match.attributes,
            .position = last.position};
  }

  // Null if the node can stand for what was matched.
  const char* obstacle(const OperatorEntry& entry, const Node& fused) const {
    if (!graph_.analyzed().is_accepted(entry, fused, environment_))
      return "it matches, but the operator's `accepts` refuses the inputs";
    for (const AttributeSpec& spec : entry.schema.attributes) {
      if (spec.required && !fused.has(spec.name))
        return "it matches, but gives no value to a required attribute";
    }
    const KernelMatch kernel = graph_.find_kernel(fused);
    const Index imported = graph_.opset(fused);
    if (!kernel || (imported != 0 && !entry.schema.opsets.contains(imported)) ||
        kernel.output_type(0) != graph_.value(fused.outputs[0]).type)
      return "it matches, but the operator has no kernel for these types at this opset";
    return nullptr;
  }

  // A matched node stays in the graph if something still reads its shape.
  bool replace(NodeId root, const OperatorEntry& entry, const PatternMatch& match) {
    Node fused = fused_node(root, entry.schema, match);
    if (obstacle(entry, fused) != nullptr) return false;
    const std::vector<ValueId> inputs = graph_.node(root).inputs;
    graph_.replace(root, std::move(fused));
    for (const ValueId input : inputs) graph_.prune(input);
    return true;
  }

  BoundGraph& graph_;
  const KernelEnvironment& environment_;
  std::map<std::pair<PatternReport*, NodeId>, PatternReport> misses_;
};

inline void fuse_patterns(BoundGraph& graph, const Pipeline& pipeline) {
  // A user's operators go first, and then the larger patterns.
  const auto precedence = [](const PatternRewrite::Fusion& fusion) {
    return std::pair{fusion.entry->schema.domain != internal_domain, fusion.pattern->size};
  };
  std::vector<PatternRewrite::Fusion> fusions;
  for (const OperatorEntry* entry : pipeline.table.entries()) {
    for (const Pattern& pattern : entry->patterns) {
      const PatternRewrite::Fusion fusion{entry, &pattern};
      const auto is_earlier = [&](const auto& other) {
        return precedence(other) >= precedence(fusion);
      };
      fusions.insert(std::partition_point(fusions.begin(), fusions.end(), is_earlier), fusion);
    }
  }
  PatternRewrite rewrite{graph, pipeline.environment};
  for (PatternReport& report : pipeline.reports) rewrite.explain(report);
  rewrite.run(fusions, pipeline.reports);
  // A pattern's operator may be a function.
  graph.settle();
  lower(graph, pipeline);
}

}  // namespace tenon::detail
