// The time of each node, and how near the machine's limits it runs.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tenon/core/trace.hpp>
#include <vector>

namespace tenon::cli {

// Its figures are for one run of the model.
struct NodeProfile {
  std::string name;
  std::string op_type;
  std::string shape{};
  std::string variant{};
  double milliseconds = 0;
  double operations = 0;
  double bytes = 0;
};

class Profiler final : public Tracer {
 public:
  void record(const TraceSpan& span) override;
  // Returns the nodes, slowest first, and resets the measurements.
  std::vector<NodeProfile> take(double runs);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, NodeProfile> nodes_;
};

// `peak_gflops` is for all of the session's threads.
void print_profile(const std::vector<NodeProfile>& nodes, double peak_gflops, int threads);

}  // namespace tenon::cli
