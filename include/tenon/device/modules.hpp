// Compiles each source once, or takes its binary from the cache.
#pragma once

#include <tenon/device/commands.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::device::detail {

struct Module {
  Owned handle;
  std::string kernel;
  Index largest_group;
};

class Modules {
 public:
  Modules(const Backend& backend, const ProviderContext& context)
      : backend_{backend}, context_{context} {}

  // The reference is good as long as this is.
  const Module& get(const Source& source) {
    const std::string code = text("// ", source.kernel(), backend_.prelude(), source.text());
    const std::lock_guard lock{mutex_};
    if (const auto found = built_.find(code); found != built_.end()) return found->second;
    const bool flush = context_.config[options::flush_denormals];
    const std::optional<std::string> binary = context_.cache.find(code);
    Owned module = binary && !binary->empty() ? backend_.load(*binary, flush) : nullptr;
    if (module == nullptr) {
      tenon::detail::traced(context_.tracer, "compile", source.kernel(),
                            [&] { module = backend_.compile(code, flush); });
      if (context_.cache.is_open()) context_.cache.add(code, backend_.binary_of(module.get()));
    }
    const Index largest =
        backend_.largest_group(backend_.function(module.get(), source.kernel()).get());
    return built_.emplace(code, Module{std::move(module), source.kernel(), largest}).first->second;
  }

 private:
  const Backend& backend_;
  const ProviderContext& context_;
  std::mutex mutex_;
  std::map<std::string, Module> built_;
};

}  // namespace tenon::device::detail
