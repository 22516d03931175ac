#pragma once

#include <tenon/runtime/provider.hpp>
#include <tenon/runtime/provider_placement.hpp>
#include <tenon/runtime/session_state.hpp>

namespace tenon::detail {

struct SessionAccess {
  template <class AnySession>
  static const SessionState& state(const AnySession& session) {
    return *session.state_;
  }
};

inline namespace TENON_MODE {

TENON_DEFINE std::shared_ptr<Placement> start_providers(std::span<const ProviderChoice> choices,
                                                        const Graph& graph, Runtime& runtime) {
  return std::make_shared<ProviderPlacement>(choices, graph, runtime);
}

TENON_DEFINE SessionLayout layout_of(const Session& session) {
  const SessionState& state = SessionAccess::state(session);
  const auto* placement = static_cast<const ProviderPlacement*>(state.runtime.placement.get());
  if (placement == nullptr) return {&state.signature};
  const Program& program = *state.program;
  const auto is_computed = [&](ValueId id) { return program.values[id].computed; };
  const bool is_whole = program.nodes.size() == 1 &&
                        std::all_of(program.outputs.begin(), program.outputs.end(), is_computed);
  return {&state.signature, placement->providers(),
          is_whole ? ProviderPlacement::part_of(program.nodes[0]) : nullptr};
}

}  // namespace TENON_MODE
}  // namespace tenon::detail
