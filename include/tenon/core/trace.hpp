// Timing spans and log lines, sent only to sinks that the user supplies.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace tenon {

class Shape;

// What one run of a node did.
struct NodeWork {
  const Shape* shape;        // of its first output; null if only the run decided that
  std::string_view variant;  // as the kernel reports it
  double operations;         // zero unless the kernel reports them
  double bytes;              // of its inputs and outputs
};

// One timed piece of work. Its strings are valid only during the call to `Tracer::record`.
struct TraceSpan {
  using Clock = std::chrono::steady_clock;

  std::string_view category;  // "load", "build", "pass", "plan", "compile", "run" or "node"
  std::string_view name;
  std::string_view detail;  // for a node, its operator
  Clock::time_point start;
  Clock::time_point end;
  const NodeWork* work = nullptr;  // for a node on the CPU
};

// Receives timing spans. Implement it and pass it to `SessionBuilder::tracer` to profile a session.
class Tracer {
 public:
  virtual ~Tracer() = default;

  // Called as a span ends, on the thread that did the work; several threads may call at once.
  virtual void record(const TraceSpan& span) = 0;
};

namespace detail {

// Runs `work`, and records it as a span if there is a tracer.
template <class Work>
void traced(Tracer* tracer, std::string_view category, std::string_view name, const Work& work,
            std::string_view detail = {}) {
  const auto start = tracer == nullptr ? TraceSpan::Clock::time_point{} : TraceSpan::Clock::now();
  work();
  if (tracer != nullptr) tracer->record({category, name, detail, start, TraceSpan::Clock::now()});
}

}  // namespace detail

// The severity of a message to the callback of `SessionBuilder::log`.
enum class LogLevel : std::uint8_t { info, warning };

}  // namespace tenon
