// Every graph goes through these stages: for a session, a provider's part, a compiled model or a
// file.
#pragma once

#include <tenon/graph/pass_switches.hpp>
#include <tenon/graph/passes/added_passes.hpp>
#include <tenon/graph/passes/channels_last.hpp>
#include <tenon/graph/passes/fold_constants.hpp>
#include <tenon/graph/passes/fuse_epilogues.hpp>
#include <tenon/graph/passes/fuse_patterns.hpp>
#include <tenon/graph/passes/lower.hpp>
#include <tenon/graph/passes/merge_duplicates.hpp>
#include <tenon/graph/passes/normalize.hpp>
#include <tenon/graph/passes/remove_dead_nodes.hpp>
#include <tenon/graph/passes/remove_identity.hpp>
#include <tenon/graph/pipeline.hpp>

namespace tenon::detail {

struct Stage {
  enum Use : std::uint8_t { run = 1, file = 2, both = 3 };

  std::string_view name;  // without one, it cannot be switched off
  void (*apply)(BoundGraph&, const Pipeline&);
  Use use = run;
  Optimize level = Optimize::basic;
};

inline void bind_nodes(BoundGraph& graph, const Pipeline& /*pipeline*/) { graph.bind(); }

template <Placement::Offer Offer>
void offer(BoundGraph& graph, const Pipeline& pipeline) {
  if (pipeline.placement != nullptr) pipeline.placement->offer(graph, Offer);
}

inline constexpr auto stages = std::to_array<Stage>({
    // Clean. This needs no kernels, so a small engine need not hold what it removes.
    {"remove_identity", remove_identity, Stage::both},
    {"remove_dead_nodes", remove_dead_nodes, Stage::both},
    // From here on every node fits its schema. Faults are still in the model's own terms.
    {{}, bind_nodes, Stage::both},
    {{}, offer<Placement::Offer::standard>},
    // Lower.
    {"remove_identity", remove_idle_casts},
    {{}, lower},
    {"remove_identity", remove_identity},
    {"remove_dead_nodes", remove_dead_nodes},
    // Fold.
    {"fold_constants", fold_constants<FoldRound::before_patterns>},
    {"fold_constants", fold_through_lowering, Stage::file},
    {"normalize", normalize},
    {"merge_duplicates", merge_duplicates, Stage::both},
    {{}, run_added_passes<Phase::lowered>},
    {{}, offer<Placement::Offer::lowered>},
    // Fuse.
    {"fuse_patterns", fuse_patterns, Stage::run, Optimize::all},
    {"remove_dead_nodes", remove_dead_nodes, Stage::both},
    {"fold_constants", fold_constants<FoldRound::last>},
    {{}, run_added_passes<Phase::fused>},
    {"channels_last", use_channels_last, Stage::run, Optimize::all},
    {"remove_dead_nodes", remove_dead_nodes},
    {"fuse_epilogues", fuse_epilogues, Stage::run, Optimize::all},
    {{}, run_added_passes<Phase::last>},
    {{}, offer<Placement::Offer::leftovers>},
});

inline std::vector<std::string_view> pass_names(const KernelTable& table,
                                                std::span<const Pass> added) {
  // All but the first come with particular operators. They are accepted even where the engine lacks
  // those, so that one set of options serves every engine.
  std::vector<std::string_view> names{skip_rounding,    "fold_into_conv",    "skip_requantization",
                                      "tabulate_bytes", "keep_half_weights", "group_attention"};
  const auto add = [&](std::string_view name) {
    if (!name.empty() && std::find(names.begin(), names.end(), name) == names.end())
      names.push_back(name);
  };
  for (const Stage& stage : stages) add(stage.name);
  for (const GraphRules::OwnPass& pass : operator_passes(table)) add(pass.name);
  for (const Pass& pass : added) add(pass.name);
  return names;
}

inline namespace TENON_MODE {

TENON_DEFINE AnalyzedGraph run_pipeline(Graph graph, const Pipeline& pipeline) {
  const PassSwitches switches{pipeline.environment.config};
  if (pipeline.device == nullptr) switches.expect_among(pass_names(pipeline.table, pipeline.added));
  BoundGraph bound{std::move(graph), pipeline.table, pipeline.environment};
  for (const Stage& stage : stages) {
    if ((stage.use & (pipeline.is_for_a_file ? Stage::file : Stage::run)) == 0) continue;
    if (!stage.name.empty() && !switches.allow(stage.name, stage.level)) continue;
    traced(stage.name.empty() ? nullptr : pipeline.tracer, "pass", stage.name, [&] {
      stage.apply(bound, pipeline);
      bound.settle();
    });
  }
  return std::move(bound).take();
}

TENON_DEFINE void rehearse_pipeline(Graph graph, const Pipeline& pipeline) {
  graph = run_pipeline(std::move(graph), pipeline).graph;
  for (const Node& node : graph.nodes) {
    for_each_subgraph(graph, node, [&](const std::string& /*name*/, Graph subgraph) {
      forget_input_dimensions(subgraph);
      rehearse_pipeline(std::move(subgraph), pipeline);
    });
  }
}

TENON_DEFINE std::string disabled_passes_of(const KernelTable& table, const ConfigOptions& config) {
  const PassSwitches switches{config};
  std::string list;
  for (const std::string_view name : pass_names(table, {})) {
    if (switches.disables(name)) append_item(list, name, ",");
  }
  return list;
}

}  // namespace TENON_MODE

}  // namespace tenon::detail
