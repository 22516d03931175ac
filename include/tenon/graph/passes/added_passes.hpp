// The passes that come with the engine's operators, and then those that the session was given.
#pragma once

#include <tenon/graph/passes/lower.hpp>

namespace tenon::detail {

// The passes that the engine's operators bring. Each is listed once, even if several bring it.
inline std::vector<GraphRules::OwnPass> operator_passes(const KernelTable& table) {
  std::vector<GraphRules::OwnPass> passes;
  for (const OperatorEntry* entry : table.entries()) {
    if (entry->rules == nullptr || entry->rules->pass.name.empty()) continue;
    const auto is_same = [&](const auto& other) { return other.name == entry->rules->pass.name; };
    if (std::none_of(passes.begin(), passes.end(), is_same)) passes.push_back(entry->rules->pass);
  }
  return passes;
}

inline void run_added_pass(BoundGraph& graph, const Pipeline& pipeline, std::string_view name,
                           FunctionRef<void(GraphEditor&)> rewrite) {
  if (!PassSwitches{pipeline.environment.config}.allow(name)) return;
  try {
    classified_as(ErrorCode::invalid_operator, [&] {
      traced(pipeline.tracer, "pass", name, [&] {
        rewrite(graph);
        graph.settle();
      });
    });
  } catch (...) {
    rethrow_in(text("pass ", Quoted{name}));
  }
  // The pass may have added a function, or nodes that need casts.
  lower(graph, pipeline);
  graph.settle();
}

template <Phase When>
void run_added_passes(BoundGraph& graph, const Pipeline& pipeline) {
  for (const GraphRules::OwnPass& pass : operator_passes(pipeline.table)) {
    if (pass.phase == When) run_added_pass(graph, pipeline, pass.name, pass.rewrite);
  }
  for (const Pass& pass : pipeline.added) {
    if (pass.phase != When) continue;
    run_added_pass(graph, pipeline, pass.name, [&](GraphEditor& editor) {
      pass.rewrite(editor);
      graph.forget_shapes();
    });
  }
}

}  // namespace tenon::detail
