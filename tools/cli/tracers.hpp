#pragma once

#include <filesystem>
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
  // Fails at once if `path` may not be written, rather than after the run.
  explicit ChromeTrace(std::filesystem::path path);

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

  std::filesystem::path path_;
  TraceSpan::Clock::time_point origin_ = TraceSpan::Clock::now();
  std::mutex mutex_;
  std::map<std::thread::id, std::size_t> threads_;
  std::vector<Event> events_;
};

}  // namespace tenon::cli
