#pragma once

#include <tenon/providers/openvino/partition.ipp>
#include <tenon/runtime/provider.hpp>

namespace tenon::openvino {
namespace detail {

class SubgraphProvider final : public Provider, public device::detail::OnDevice {
 public:
  SubgraphProvider(const ProviderContext& context, const Settings& settings)
      : context_{context}, compiler_{context, settings} {}

  bool supports(const Graph& graph, const Node& node) const override {
    return detail::supports(graph, node, compiler_.checks_inputs());
  }

  std::unique_ptr<Partition> compile(Graph part) override {
    return std::make_unique<CompiledPartition>(std::move(part), context_, compiler_, parts_++);
  }

  std::string identity() const override { return compiler_.identity(); }
  const device::detail::Backend* backend() const override { return compiler_.shared_device(); }

 private:
  const ProviderContext& context_;
  Compiler compiler_;
  int parts_ = 0;
};

}  // namespace detail

inline namespace TENON_MODE {

TENON_DEFINE ProviderChoice provider(const Settings& settings) {
  return make_provider<detail::SubgraphProvider>("openvino", settings);
}

}  // namespace TENON_MODE
}  // namespace tenon::openvino
