// `tenon inspect --why OPERATOR`.
#include <fmt/core.h>

#include <tenon/core/memory_limit.hpp>
#include <tenon/graph/pass_switches.hpp>
#include <tenon/graph/pipeline.hpp>

#include "json.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

// One for each revision of the operator, whose domain may be left out.
std::vector<detail::PatternReport> reports_for(const KernelTable& kernels,
                                               std::string_view wanted) {
  std::vector<detail::PatternReport> reports;
  std::string others;
  for (const detail::OperatorEntry* entry : kernels.entries()) {
    if (entry->patterns.empty()) continue;
    const Schema& schema = entry->schema;
    append_item(others, schema.name);
    if (wanted == schema.name || wanted == text(schema.domain, ".", schema.name))
      reports.push_back({entry});
  }
  if (reports.empty())
    throw UsageError{
        text("--why takes an operator that has a pattern (", others, "), found ", Quoted{wanted})};
  return reports;
}

}  // namespace

int explain_pattern(const Host& host, const InspectFlags& flags) {
  std::vector<detail::PatternReport> reports = reports_for(host.kernels, flags.why);
  const Setup setup{host, flags};
  const detail::KernelEnvironment environment =
      detail::environment_of(host.kernels, setup.config());
  Graph graph = setup.load(flags.model);
  const detail::Budget budget{detail::memory_limit(environment.config), setup.run_options()};
  detail::rehearse_pipeline(
      std::move(graph), {.table = host.kernels, .environment = environment, .reports = reports});

  detail::PatternReport best = reports[0];
  int fused = 0;
  for (const detail::PatternReport& report : reports) {
    fused += report.fused;
    if (report.terms > best.terms) best = report;
  }
  if (!detail::PassSwitches{environment.config}.allow("fuse_patterns")) {
    best.obstacle = "the pass fuse_patterns is switched off";
  } else if (best.node.empty() && fused == 0) {
    best.obstacle = "no node is an operator that the pattern ends in";
  }
  if (flags.json) {
    fmt::print("{}\n", to_text({{"operator", flags.why},
                                {"fused", fused},
                                {"node", best.node},
                                {"obstacle", best.obstacle}}));
    return 0;
  }
  fmt::print("{}: fused {} {}\n", flags.why, fused, fused == 1 ? "time" : "times");
  if (!best.node.empty()) fmt::print("Closest miss: the pattern would end at {}\n", best.node);
  if (!best.obstacle.empty()) fmt::print("Obstacle: {}\n", best.obstacle);
  return 0;
}

}  // namespace tenon::cli
