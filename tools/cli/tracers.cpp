#include "tracers.hpp"

#include <algorithm>
#include <tenon/core/output_file.hpp>

#include "json.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view trace_start = "{\"traceEvents\": [\n";

detail::FileKind trace_kind() { return detail::FileKind::starting_with("a trace", trace_start); }

}  // namespace

ChromeTrace::ChromeTrace(std::filesystem::path path) : path_{std::move(path)} {
  detail::OutputFile::check_target(path_, trace_kind());
}

void ChromeTrace::record(const TraceSpan& span) {
  // A long benchmark would otherwise fill the memory, with a file that no viewer opens.
  constexpr std::size_t most_events = 500'000;
  using Microseconds = std::chrono::duration<double, std::micro>;
  const std::lock_guard lock{mutex_};
  if (events_.size() == most_events) return;
  const std::size_t thread =
      threads_.emplace(std::this_thread::get_id(), threads_.size()).first->second;
  events_.push_back({std::string{span.category}, std::string{span.name}, std::string{span.detail},
                     Microseconds{span.start - origin_}.count(),
                     Microseconds{span.end - span.start}.count(), thread});
}

void ChromeTrace::save() const {
  std::string events;
  for (const Event& event : events_) {
    Json entry{{"name", event.name},   {"cat", event.category},    {"ph", "X"},
               {"ts", event.start_us}, {"dur", event.duration_us}, {"pid", 0},
               {"tid", event.thread}};
    if (!event.detail.empty()) entry["args"]["op_type"] = event.detail;
    append_item(events, to_text(entry), ",\n");
  }
  detail::write_file(path_, trace_kind(), {trace_start, events, "\n]}\n"});
}

}  // namespace tenon::cli
