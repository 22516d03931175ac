#include <fmt/core.h>

#include <tenon/core/memory_limit.hpp>

#include "inputs.hpp"
#include "json.hpp"
#include "profile.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>{Clock::now() - start}.count();
}

// Each run's time, sorted.
std::vector<double> time_runs(const Setup& setup, Binding& binding, double seconds,
                              std::size_t least_runs) {
  constexpr std::size_t most_runs = 1'000'000;
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  while (times.size() < least_runs ||
         (times.size() < most_runs && milliseconds_since(start) < seconds * 1000)) {
    const Clock::time_point before = Clock::now();
    binding.run(setup.run_options());
    times.push_back(milliseconds_since(before));
  }
  std::sort(times.begin(), times.end());
  return times;
}

// Tracing costs time, so the profile has a session of its own.
std::vector<NodeProfile> profile(const Setup& setup, const BenchFlags& flags,
                                 const std::vector<NamedTensor>& inputs) {
  const auto times = std::make_shared<Profiler>();
  const Session session = setup.build(setup.load(flags.model), times);
  Binding binding = bind_inputs(session, inputs);
  binding.run(setup.run_options());
  times->take(1);
  const auto runs = static_cast<double>(time_runs(setup, binding, flags.seconds / 2, 3).size());
  return times->take(runs);
}

}  // namespace

int bench(const Host& host, const BenchFlags& flags) {
  const Setup setup{host, flags};
  const Clock::time_point start = Clock::now();
  const Session session = setup.build(setup.load(flags.model));
  const double load_ms = milliseconds_since(start);
  const std::vector<NamedTensor> inputs = gather_inputs(session, flags.inputs);
  Binding binding = bind_inputs(session, inputs);
  time_runs(setup, binding, flags.seconds / 10, 1);
  const std::vector<double> times = time_runs(setup, binding, flags.seconds, 3);
  const double median = times[times.size() / 2];
  const double p90 = times[times.size() * 9 / 10];
  const double peak = detail::peak_resident_megabytes();
  setup.finish();
  const std::vector<NodeProfile> nodes =
      flags.profile ? profile(setup, flags, inputs) : std::vector<NodeProfile>{};

  if (flags.json) {
    Json report{
        {"median_ms", median},           {"p90_ms", p90},        {"load_ms", load_ms},
        {"peak_rss_mb", peak},           {"runs", times.size()}, {"threads", session.threads()},
        {"isa", text(session.cpu().isa)}};
    for (const NodeProfile& node : nodes) {
      report["nodes"].push_back({{"name", node.name},
                                 {"op_type", node.op_type},
                                 {"mean_ms", node.milliseconds},
                                 {"shape", node.shape},
                                 {"variant", node.variant},
                                 {"operations", node.operations},
                                 {"bytes", node.bytes}});
    }
    fmt::print("{}\n", to_text(report));
    return 0;
  }
  fmt::print(
      "median {:.4g} ms, p90 {:.4g} ms ({} runs, {} threads, {})\nload {:.1f} ms, peak memory "
      "{:.1f} MB\n",
      median, p90, times.size(), session.threads(), text(session.cpu().isa), load_ms, peak);
  if (flags.profile)
    print_profile(nodes, session.threads() * host.peak_gflops(session.cpu().isa),
                  session.threads());
  return 0;
}

}  // namespace tenon::cli
