// The CUDA provider. Link tenon::cuda, or name `cuda` among an engine's PROVIDERS.
#pragma once

#include <array>
#include <optional>
#include <tenon/kernel/kernel_table.hpp>
#include <tenon/providers/cuda/handles.hpp>
#include <tenon/runtime/provider_choice.hpp>

namespace tenon::cuda {

namespace options {
inline constexpr Option<int> device{"device", 0, "The number of the GPU"};
// Every option of the CUDA provider.
inline constexpr std::array<const OptionInfo*, 1> all{&device};
}  // namespace options

// The settings for `cuda::provider`.
struct Settings {
  ConfigOptions config{};  // of `cuda::options`
  // The stream for runs. It implies the GPU, and must outlive the session. Null is CUDA's legacy
  // default stream. If it is unset, the session makes its own.
  std::optional<StreamHandle> stream{};
  KernelTable::Entries kernels{};  // from `device::kernels`; they come before the built-in ones
};

inline namespace TENON_MODE {

// Chooses the CUDA provider, for `SessionBuilder::provider`.
ProviderChoice provider(const Settings& settings = {});

// Describes the provider, so that a program can choose it by the name "cuda".
inline ProviderKind kind() {
  static constexpr std::array<std::string_view, 1> handles{"stream"};
  return {"cuda", options::all, [](ConfigOptions config) { return provider({std::move(config)}); },
          handles};
}

}  // namespace TENON_MODE

}  // namespace tenon::cuda

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/cuda/provider.ipp>
#endif
