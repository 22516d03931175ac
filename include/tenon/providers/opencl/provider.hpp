// The OpenCL provider. Link tenon::opencl, or name `opencl` among an engine's PROVIDERS.
#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/providers/opencl/api.hpp>
#include <tenon/providers/opencl/options.hpp>
#include <tenon/runtime/provider_choice.hpp>

namespace tenon::opencl {

// The settings for `opencl::provider`. A queue implies its context and device, and handles that
// contradict each other are refused. The handles must be alive when a session is built, which then
// holds references of its own.
struct Settings {
  ConfigOptions config{};  // of `opencl::options`
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  KernelTable::Entries kernels{};  // from `device::kernels`; they come before the built-in ones
};

inline namespace TENON_MODE {

// Chooses the OpenCL provider, for `SessionBuilder::provider`.
ProviderChoice provider(const Settings& settings = {});

// Describes the provider, so that a program can choose it by the name "opencl".
inline ProviderKind kind() {
  static constexpr std::array<std::string_view, 2> handles{"context", "queue"};
  return {"opencl", options::all,
          [](ConfigOptions config) { return provider({std::move(config)}); }, handles};
}

}  // namespace TENON_MODE
}  // namespace tenon::opencl

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/opencl/provider.ipp>
#endif
