#pragma once

#include <tenon/core/threads.hpp>
#include <tenon/core/trace.hpp>
#include <tenon/graph/editor.hpp>
#include <tenon/runtime/provider_choice.hpp>

namespace tenon {

// Everything that configures a `Session`. `SessionBuilder` fills one in.
struct SessionSettings {
  ConfigOptions config{};
  std::shared_ptr<Executor> executor{};  // in place of a pool of the session's own
  std::shared_ptr<Tracer> tracer{};
  std::function<void(LogLevel, std::string_view)> log{};
  std::vector<ProviderChoice> providers{};  // in order of preference; the CPU takes the rest
  std::vector<Pass> passes{};               // the user's own graph passes
};

}  // namespace tenon
