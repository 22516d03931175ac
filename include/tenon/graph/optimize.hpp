// The order of the passes.
#pragma once

#include <tenon/core/trace.hpp>
#include <tenon/graph/lower.hpp>
#include <tenon/graph/passes/channels_last.hpp>
#include <tenon/graph/passes/fold_constants.hpp>
#include <tenon/graph/passes/fold_into_conv.hpp>
#include <tenon/graph/passes/fuse_epilogues.hpp>
#include <tenon/graph/passes/fuse_patterns.hpp>
#include <tenon/graph/passes/merge_duplicates.hpp>
#include <tenon/graph/passes/normalize.hpp>
#include <tenon/graph/passes/remove_dead_nodes.hpp>
#include <tenon/graph/passes/remove_identity.hpp>
#include <tenon/graph/passes/skip_requantization.hpp>

namespace tenon::detail {

struct Pass {
  std::string_view name;
  void (*rewrite)(Graph&, const PassContext&);
  bool basic;  // it leaves only standard operators
};

// The first two need no kernels, so a small engine need not hold what they remove.
inline constexpr std::array<Pass, 2> untyped_passes{{
    {"remove_identity", remove_identity, true},
    {"remove_dead_nodes", remove_dead_nodes, true},
}};

inline constexpr std::array<Pass, 3> folding_passes{{
    {"fold_constants",
     [](Graph& graph, const PassContext& context) {
       fold_constants(graph, context, Folding::before_fusions);
     },
     true},
    {"normalize", normalize, true},
    {"merge_duplicates", merge_duplicates, true},
}};

inline constexpr std::array<Pass, 8> fusing_passes{{
    {"skip_requantization", skip_requantization, false},
    {"fuse_patterns", fuse_patterns, false},
    {"remove_dead_nodes", remove_dead_nodes, true},
    {"fold_constants",
     [](Graph& graph, const PassContext& context) {
       fold_constants(graph, context, Folding::last);
     },
     true},
    {"fold_into_conv", fold_into_conv, false},
    {"channels_last", use_channels_last, false},
    {"remove_dead_nodes", remove_dead_nodes, true},
    {"fuse_epilogues", fuse_epilogues, false},
}};

// `lower` does this one's work as it goes.
inline constexpr Pass skip_rounding{"skip_rounding", nullptr, false};

class PassSwitches {
 public:
  explicit PassSwitches(const ConfigOptions& config) : level_{config[options::optimize]} {
    std::vector<std::string_view> known{untyped_passes[0].name, skip_rounding.name};
    for (const Pass& pass : folding_passes) known.push_back(pass.name);
    for (const Pass& pass : fusing_passes) known.push_back(pass.name);
    for (std::string_view list = config[options::disable_passes]; !list.empty();) {
      const std::string_view name = list.substr(0, list.find_first_of(",; "));
      list.remove_prefix(std::min(list.size(), name.size() + 1));
      if (!name.empty())
        disabled_.push_back(known[parse_choice(options::disable_passes.key, name, known)]);
    }
  }

  bool allow(const Pass& pass) const {
    return (level_ == Optimize::all || (level_ == Optimize::basic && pass.basic)) &&
           std::find(disabled_.begin(), disabled_.end(), pass.name) == disabled_.end();
  }

 private:
  Optimize level_;
  std::vector<std::string_view> disabled_;
};

// The points at which providers are offered the graph. Each fuses its parts in its own way.
enum class GraphForm : std::uint8_t { standard, lowered };

inline void optimize(
    Graph& graph, const PassContext& context, Tracer* tracer,
    FunctionRef<void(GraphForm)> offer = [](GraphForm /*form*/) {}) {
  const PassSwitches switches{context.environment.config};
  const auto apply = [&](std::span<const Pass> passes) {
    for (const Pass& pass : passes) {
      if (switches.allow(pass))
        traced(tracer, "pass", pass.name, [&] { pass.rewrite(graph, context); });
    }
  };
  apply(untyped_passes);
  offer(GraphForm::standard);
  // From here on every node is known to fit its schema, and faults are in the user's own terms.
  if (lower(graph, context, switches.allow(skip_rounding))) apply(untyped_passes);
  apply(folding_passes);
  offer(GraphForm::lowered);
  apply(fusing_passes);
}

}  // namespace tenon::detail
