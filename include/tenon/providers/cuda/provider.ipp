#pragma once

#include <tenon/providers/cuda/device.hpp>
#include <tenon/providers/cuda/provider.hpp>
#include <tenon/providers/kernels/options.hpp>
#include <tenon/providers/kernels/provider.hpp>
#include <tenon/runtime/provider.hpp>

namespace tenon::cuda::inline TENON_MODE {

TENON_DEFINE ProviderChoice provider(const Settings& settings) {
  const auto create = [settings](const ProviderContext& context) {
    const ConfigOptions& given = settings.config;
    auto gpu = std::make_unique<detail::Device>(
        given.is_set(options::device) ? std::optional{given[options::device]} : std::nullopt,
        detail::handle_of(settings.stream));
    ConfigOptions config = context.config;
    config.set(device::detail::tiles_option, device::detail::Tiles::local)
        .set(device::detail::compute_units_option, gpu->multiprocessors())
        .set(device::detail::tensor_cores_option, gpu->architecture() >= 80);
    return device::detail::make_kernel_provider("cuda", context, std::move(gpu), std::move(config),
                                                settings.kernels);
  };
  return {"cuda", create, &tenon::detail::start_providers};
}

}  // namespace tenon::cuda::inline TENON_MODE
