#include "profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tenon/core/shape.hpp>
#include <tenon/testing/copy_peak.hpp>

namespace tenon::cli {
namespace {

void sort_by_time(std::vector<NodeProfile>& nodes) {
  std::stable_sort(nodes.begin(), nodes.end(), [](const NodeProfile& a, const NodeProfile& b) {
    return a.milliseconds > b.milliseconds;
  });
}

// A node is judged by whichever limit it is nearer to: multiply-adds, or a copy of as many bytes.
std::string speed_of(const NodeProfile& node, double peak_gflops, int threads) {
  if (node.bytes == 0 || node.milliseconds == 0) return {};
  const double gflops = node.operations / node.milliseconds / 1e6;
  const double gigabytes = node.bytes / node.milliseconds / 1e6;
  const auto size = static_cast<std::uint64_t>(std::clamp(node.bytes / threads, 0x1p13, 0x1p26));
  const double copy =
      threads * testing::detail::peak_gigabytes(static_cast<Index>(std::bit_floor(size)));
  return gflops / peak_gflops >= gigabytes / copy
             ? fmt::format("{:7.1f} GFLOP/s {:4.0f}%", gflops, 100 * gflops / peak_gflops)
             : fmt::format("{:7.1f} GB/s    {:4.0f}%", gigabytes, 100 * gigabytes / copy);
}

}  // namespace

void Profiler::record(const TraceSpan& span) {
  if (span.category != "node") return;
  const std::lock_guard lock{mutex_};
  const auto [entry, is_new] =
      nodes_.try_emplace({std::string{span.name}, std::string{span.detail}});
  NodeProfile& node = entry->second;
  node.milliseconds += std::chrono::duration<double, std::milli>{span.end - span.start}.count();
  if (is_new) std::tie(node.name, node.op_type) = entry->first;
  if (span.work == nullptr) return;
  node.operations += span.work->operations;
  node.bytes += span.work->bytes;
  if (is_new && span.work->shape != nullptr) node.shape = text(*span.work->shape);
  if (is_new) node.variant = span.work->variant;
}

std::vector<NodeProfile> Profiler::take(double runs) {
  std::vector<NodeProfile> nodes;
  for (auto& [key, node] : std::exchange(nodes_, {})) {
    for (double* total : {&node.milliseconds, &node.operations, &node.bytes}) *total /= runs;
    nodes.push_back(std::move(node));
  }
  sort_by_time(nodes);
  return nodes;
}

void print_profile(const std::vector<NodeProfile>& nodes, double peak_gflops, int threads) {
  double total = 0;
  std::map<std::string, std::pair<double, int>> by_operator;
  for (const NodeProfile& node : nodes) {
    total += node.milliseconds;
    by_operator[node.op_type].first += node.milliseconds;
    ++by_operator[node.op_type].second;
  }
  std::vector<NodeProfile> totals;
  totals.reserve(by_operator.size());
  for (const auto& [op_type, sum] : by_operator)
    totals.push_back({.name = text(sum.second), .op_type = op_type, .milliseconds = sum.first});
  sort_by_time(totals);

  const auto start_of_row = [&](const NodeProfile& node) {
    return fmt::format("{:10.4f} {:5.1f}%  {:24}", node.milliseconds,
                       100 * node.milliseconds / total, printable(node.op_type));
  };
  fmt::print("\n{:>10} {:>6}  {:24} nodes\n", "ms", "share", "operator");
  for (const NodeProfile& sum : totals) fmt::print("{} {}\n", start_of_row(sum), sum.name);

  fmt::print("\n{:>10} {:>6}  {:24} {:20} {:>15} {:>5}  node (variant)\n", "ms", "share",
             "operator", "shape", "speed", "peak");
  for (const NodeProfile& node : nodes) {
    fmt::print("{} {:20} {:21}  {}{}\n", start_of_row(node), node.shape,
               speed_of(node, peak_gflops, threads), printable(node.name),
               node.variant.empty() ? "" : text(" (", printable(node.variant), ")"));
  }
}

}  // namespace tenon::cli
