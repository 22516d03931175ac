// Everything needed to write a provider.
#pragma once

#include <tenon/runtime/provider_interface.hpp>
#include <tenon/runtime/session.hpp>
#include <tenon/runtime/signature.hpp>

namespace tenon {
namespace detail {

class PlacedPart;

// What a provider's own kind of binding needs to know.
struct SessionLayout {
  const Signature* signature;
  std::vector<const Provider*> providers{};
  const PlacedPart* only_part = nullptr;  // the part that computes the whole model, if there is one
};

inline namespace TENON_MODE {
std::shared_ptr<Placement> start_providers(std::span<const ProviderChoice> choices,
                                           const Graph& graph, Runtime& runtime);
SessionLayout layout_of(const Session& session);
}  // namespace TENON_MODE

}  // namespace detail

inline namespace TENON_MODE {

// Makes the choice of your own provider, for `SessionBuilder::provider`. Each session constructs
// `P{context, arguments...}`.
template <std::derived_from<Provider> P, class... Arguments>
ProviderChoice make_provider(std::string name, Arguments... arguments) {
  const auto create = [arguments...](const ProviderContext& context) -> std::unique_ptr<Provider> {
    return std::make_unique<P>(context, arguments...);
  };
  return {std::move(name), create, &detail::start_providers};
}

// Runs a part on the CPU kernels, for a provider that has taken it but then cannot compile it.
// Throws with `reason` if the session may not fall back on the CPU.
std::unique_ptr<Partition> make_cpu_partition(Graph part, const ProviderContext& context,
                                              std::string reason);

}  // namespace TENON_MODE
}  // namespace tenon

#ifndef TENON_LINKED_ISAS
#include <tenon/runtime/provider.ipp>
#endif
