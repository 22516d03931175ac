#pragma once

#include <tenon/device/kernel_partition.hpp>
#include <tenon/providers/opencl/device.hpp>
#include <tenon/providers/opencl/kernels.hpp>
#include <tenon/providers/opencl/provider.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::opencl {
namespace detail::inline TENON_MODE {

class KernelProvider final : public Provider, public device::detail::OnDevice {
 public:
  KernelProvider(const ProviderContext& context, const Settings& settings)
      : context_{context},
        device_{settings.config[options::device], settings.device, settings.context,
                settings.queue},
        modules_{device_, context},
        config_{context.config},
        kernels_{settings.kernels.begin(), settings.kernels.end()} {
    const KernelTable::Entries built_in = built_in_kernels();
    kernels_.insert(kernels_.end(), built_in.begin(), built_in.end());
    const Tiles tiles = settings.config[options::tiles];
    config_.set(options::tiles, tiles == Tiles::automatic ? best_tiles() : tiles);
  }

  KernelTable::Entries kernels() const override { return kernels_; }
  bool supports(const Graph& /*graph*/, const Node& /*node*/) const override { return true; }
  const device::detail::Backend* backend() const override { return &device_; }

  std::unique_ptr<Partition> compile(Graph part) override {
    return std::make_unique<device::detail::KernelPartition>(
        "opencl", DeviceProgram{std::move(part), kernels_, context_, config_}, device_, modules_,
        context_.cache);
  }

  std::string identity() const override {
    return text(device_.identity(), ", ", config_.as_text(options::tiles));
  }

 private:
  // Processors and some mobile GPUs only imitate local memory.
  Tiles best_tiles() const {
    return device_.info<cl_device_local_mem_type>(CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL &&
                   device_.info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE) >= 256
               ? Tiles::local
               : Tiles::registers;
  }

  const ProviderContext& context_;
  Device device_;
  device::detail::Modules modules_;
  ConfigOptions config_;
  std::vector<const tenon::detail::OperatorEntry*> kernels_;
};

}  // namespace detail::inline TENON_MODE

inline namespace TENON_MODE {

TENON_DEFINE ProviderChoice provider(const Settings& settings) {
  return make_provider<detail::KernelProvider>("opencl", settings);
}

}  // namespace TENON_MODE
}  // namespace tenon::opencl
