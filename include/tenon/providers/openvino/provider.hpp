// The OpenVINO provider. It is always compiled: link tenon::openvino, or name `openvino` among an
// engine's PROVIDERS.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/providers/opencl/api.hpp>
#include <tenon/providers/openvino/options.hpp>
#include <tenon/runtime/provider_choice.hpp>

namespace tenon::openvino {

// The settings for `openvino::provider`. With a context or a queue of an Intel GPU,
// `opencl::Binding` takes buffers of that context. The handles must be alive when a session is
// built, which then holds references of its own.
struct Settings {
  ConfigOptions config{};  // of `openvino::options`
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
};

inline namespace TENON_MODE {

// Chooses the OpenVINO provider, for `SessionBuilder::provider`.
ProviderChoice provider(const Settings& settings = {});

// Describes the provider, so that a program can choose it by the name "openvino".
inline ProviderKind kind() {
  static constexpr std::array<std::string_view, 2> handles{"context", "queue"};
  return {"openvino", options::all,
          [](ConfigOptions config) { return provider({std::move(config)}); }, handles};
}

}  // namespace TENON_MODE
}  // namespace tenon::openvino
