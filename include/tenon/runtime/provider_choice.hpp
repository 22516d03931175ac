// Asking a session for a provider. To write one, see provider.hpp.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <tenon/core/config_options.hpp>

namespace tenon {

class Graph;
class Provider;
struct ProviderContext;

namespace detail {
class Placement;
struct Runtime;
}  // namespace detail

// A request for a provider, as `make_provider` returns it. Each session creates its own provider
// from this, once its settings are final. The default one stands for the CPU.
struct ProviderChoice {
  std::string name = "cpu";
  std::function<std::unique_ptr<Provider>(const ProviderContext&)> create{};
  // Called through a pointer, so that a program without providers links none of their support.
  std::shared_ptr<detail::Placement> (*start)(std::span<const ProviderChoice>, const Graph&,
                                              detail::Runtime&) = nullptr;
};

// A provider's options as text, from a command line or a file.
using ProviderOptions = std::map<std::string, std::string>;

// A provider that a program holds, and that can be asked for by name.
struct ProviderKind {
  std::string_view name;
  std::span<const OptionInfo* const> options;   // the options that it takes
  ProviderChoice (*choose)(ConfigOptions);      // makes a choice from their values
  std::span<const std::string_view> handles{};  // settings that only the C++ API can give
};

namespace detail {

// The providers that `tenon_add_engine` has built into an engine.
template <class Kernels>
std::vector<ProviderKind> providers_of() {
  if constexpr (requires { Kernels::providers(); }) {
    return Kernels::providers();
  } else {
    return {};
  }
}

// Null for "cpu".
inline const ProviderKind* find_provider(std::span<const ProviderKind> kinds,
                                         std::string_view name) {
  std::string known = "cpu";
  if (name == known) return nullptr;
  for (const ProviderKind& kind : kinds) {
    if (kind.name == name) return &kind;
    append_item(known, kind.name);
  }
  fail("provider ", Quoted{name}, " is not built in; this program has ", known,
       ". To add another, name it in CMake's TENON_PROVIDERS, or after PROVIDERS in "
       "tenon_add_engine, or load its plug-in");
}

inline ProviderChoice choose_provider(std::span<const ProviderKind> kinds, std::string_view name,
                                      const ProviderOptions& options = {}) {
  const ProviderKind* kind = find_provider(kinds, name);
  ConfigOptions config;
  try {
    for (const auto& [key, value] : options) {
      if (kind == nullptr) fail("expected no options, found ", Quoted{key});
      if (std::find(kind->handles.begin(), kind->handles.end(), key) != kind->handles.end())
        fail("option ", key, " is a native handle, which only the C++ API takes; found text");
      config.set_text(key, value, kind->options);
    }
  } catch (...) {
    detail::rethrow_in(text("provider ", name));
  }
  return kind == nullptr ? ProviderChoice{} : kind->choose(std::move(config));
}

}  // namespace detail

}  // namespace tenon
