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

class CpuPartition final : public Partition {
 public:
  CpuPartition(Session session, std::string reason)
      : session_{std::move(session)}, reason_{std::move(reason)} {}

  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs) const override {
    std::vector<NamedTensor> feeds(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      feeds[i] = {session_.inputs()[i].name, inputs[i]};
    const Outputs results = session_.run(feeds);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = results[i];
  }

  void describe(std::vector<NodeInfo>& nodes) const override {
    nodes = session_.nodes();
    if (!nodes.empty()) nodes[0].unmet = reason_;
  }

 private:
  Session session_;
  std::string reason_;
};

TENON_DEFINE std::shared_ptr<Placement> start_providers(std::span<const ProviderChoice> choices,
                                                        const Graph& graph, Runtime& runtime) {
  return std::make_shared<ProviderPlacement>(choices, graph, runtime);
}

TENON_DEFINE SessionLayout layout_of(const Session& session) {
  const SessionState& state = SessionAccess::state(session);
  const auto* placement = static_cast<const ProviderPlacement*>(state.runtime.placement.get());
  if (placement == nullptr) return {&state.signature};
  const KernelGraph& kernel_graph = *state.kernel_graph;
  const auto is_computed = [&](ValueId id) { return kernel_graph.values[id].computed; };
  const bool is_alone =
      kernel_graph.nodes.size() == 1 &&
      std::all_of(kernel_graph.outputs.begin(), kernel_graph.outputs.end(), is_computed);
  return {&state.signature, placement->providers(),
          is_alone ? static_cast<const PlacedPart*>(kernel_graph.nodes[0].part.get()) : nullptr};
}

}  // namespace TENON_MODE
}  // namespace tenon::detail

namespace tenon::inline TENON_MODE {

TENON_DEFINE std::unique_ptr<Partition> make_cpu_partition(Graph part,
                                                           const ProviderContext& context,
                                                           std::string reason) {
  if (context.config[options::disable_cpu_fallback]) fail(ErrorCode::unsupported, reason);
  // The new session lacks the user's passes, so it must not be asked to disable them.
  ConfigOptions config = context.config;
  config.set(options::disable_passes, detail::disabled_passes_of(context.kernels, context.config));
  return std::make_unique<detail::CpuPartition>(
      Session{std::move(part), context.kernels, {config, context.executor}}, std::move(reason));
}

}  // namespace tenon::inline TENON_MODE
