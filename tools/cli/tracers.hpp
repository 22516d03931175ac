#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tenon/core/trace.hpp>
#include <thread>
#include <vector>

namespace tenon::cli {

// Keeps spans for a file that chrome://tracing and Perfetto open.
class ChromeTrace final : public Tracer {
 public:
  // It refuses at once a path that it could not save to.
  explicit ChromeTrace(std::string path);

  void record(const TraceSpan& span) override;
  void save() const;

 private:
  struct Event {
    std::string category;
    std::string name;
    std::string detail;
    double start_us;
    double duration_us;
    std::size_t thread;
  };

  std::string path_;
  TraceSpan::Clock::time_point origin_ = TraceSpan::Clock::now();
  std::mutex mutex_;
  std::map<std::thread::id, std::size_t> threads_;
  std::vector<Event> events_;
};

// Adds up the time of each node.
class NodeTimes final : public Tracer {
 public:
  struct Entry {
    std::string name;
    std::string op_type;
    double milliseconds;
  };

  void record(const TraceSpan& span) override;

  // The slowest first. It starts the count again.
  std::vector<Entry> take();

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, double> totals_;
};

}  // namespace tenon::cli
