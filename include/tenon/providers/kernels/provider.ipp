#pragma once

#include <tenon/device/kernel_partition.hpp>
#include <tenon/device/kernels.hpp>
#include <tenon/providers/kernels/attention.hpp>
#include <tenon/providers/kernels/conv.hpp>
#include <tenon/providers/kernels/conv_transpose.hpp>
#include <tenon/providers/kernels/elementwise.hpp>
#include <tenon/providers/kernels/gather.hpp>
#include <tenon/providers/kernels/linear.hpp>
#include <tenon/providers/kernels/movement.hpp>
#include <tenon/providers/kernels/norm.hpp>
#include <tenon/providers/kernels/pool.hpp>
#include <tenon/providers/kernels/provider.hpp>
#include <tenon/providers/kernels/recurrent.hpp>
#include <tenon/providers/kernels/reduce.hpp>
#include <tenon/providers/kernels/resize.hpp>
#include <tenon/providers/kernels/softmax.hpp>

namespace tenon::device::detail::inline TENON_MODE {

class KernelProvider final : public Provider, public OnDevice {
 public:
  KernelProvider(std::string name, const ProviderContext& context, std::unique_ptr<Backend> backend,
                 ConfigOptions config, KernelTable::Entries own_kernels)
      : name_{std::move(name)},
        context_{context},
        backend_{std::move(backend)},
        modules_{*backend_, context},
        config_{std::move(config)},
        kernels_{own_kernels.begin(), own_kernels.end()} {
    const KernelTable::Entries built_in =
        device::kernels<Attention, Convolutions, Elementwise, Gathers, Linear, Movements, Norms,
                        Pools, RecurrentLayers, Reductions, Resizes, Softmaxes,
                        TransposedConvolutions>();
    kernels_.insert(kernels_.end(), built_in.begin(), built_in.end());
  }

  KernelTable::Entries kernels() const override { return kernels_; }
  bool supports(const Graph& /*graph*/, const Node& /*node*/) const override { return true; }
  const Backend* backend() const override { return backend_.get(); }

  std::unique_ptr<Partition> compile(Graph part) override {
    return std::make_unique<KernelPartition>(
        name_,
        DeviceProgram{std::move(part), kernels_, context_, config_, backend_->largest_allocation()},
        *backend_, modules_, context_.cache);
  }

  std::string identity() const override {
    return text(backend_->identity(), ", ", config_.as_text(tiles_option));
  }

 private:
  std::string name_;
  const ProviderContext& context_;
  std::unique_ptr<Backend> backend_;
  Modules modules_;
  ConfigOptions config_;
  std::vector<const tenon::detail::OperatorEntry*> kernels_;
};

TENON_DEFINE std::unique_ptr<Provider> make_kernel_provider(std::string name,
                                                            const ProviderContext& context,
                                                            std::unique_ptr<Backend> backend,
                                                            ConfigOptions config,
                                                            KernelTable::Entries own_kernels) {
  return std::make_unique<KernelProvider>(std::move(name), context, std::move(backend),
                                          std::move(config), own_kernels);
}

}  // namespace tenon::device::detail::inline TENON_MODE
