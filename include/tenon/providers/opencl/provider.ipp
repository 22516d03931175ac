#pragma once

#include <tenon/providers/kernels/provider.hpp>
#include <tenon/providers/opencl/device.hpp>
#include <tenon/providers/opencl/provider.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::opencl::inline TENON_MODE {

TENON_DEFINE ProviderChoice provider(const Settings& settings) {
  const auto create = [settings](const ProviderContext& context) {
    auto chosen = std::make_unique<detail::Device>(
        settings.config[options::device], settings.device, settings.context, settings.queue);
    Tiles tiles = settings.config[options::tiles];
    // Processors and some mobile GPUs only imitate local memory.
    if (tiles == Tiles::automatic)
      tiles = chosen->info<cl_device_local_mem_type>(CL_DEVICE_LOCAL_MEM_TYPE) == CL_LOCAL &&
                      chosen->largest_group(nullptr) >= 256
                  ? Tiles::local
                  : Tiles::registers;
    ConfigOptions config = context.config;
    config.set(options::tiles, tiles)
        .set(device::detail::compute_units_option,
             static_cast<int>(chosen->info<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS)));
    return device::detail::make_kernel_provider("opencl", context, std::move(chosen),
                                                std::move(config), settings.kernels);
  };
  return {"opencl", create, &tenon::detail::start_providers};
}

}  // namespace tenon::opencl::inline TENON_MODE
