// From flags to a session.
#pragma once

#include <tenon/runtime/session.hpp>

#include "host.hpp"
#include "tracers.hpp"

namespace tenon::cli {

// Splits "KEY=VALUE". `form` shows what `flag` takes.
std::pair<std::string, std::string> split_assignment(std::string_view flag, std::string_view form,
                                                     const std::string& argument);

// Every option that the packed model and then the flags set, as KEY=VALUE, each key once. The
// providers are under the key "provider", and each of their options under "provider.KEY".
std::vector<std::string> all_settings(const ModelFlags& flags);

class Setup {
 public:
  Setup(const Host& host, const ModelFlags& flags);
  Setup(const Host& host, const SessionFlags& flags) : Setup{host, ModelFlags{{}, flags, {}}} {}

  const ConfigOptions& config() const { return config_; }

  Graph load(const ModelFile& model) const;

  // `tracer` takes the place of the one that --trace asks for.
  Session build(Graph graph, std::shared_ptr<Tracer> tracer = nullptr) const;

  SessionSettings settings() const;

  // With the deadline that --timeout gives to work that starts now.
  RunOptions run_options() const;

  // Writes the trace, if one was asked for.
  void finish() const;

 private:
  const KernelTable& kernels_;
  const std::vector<Pass>& passes_;
  ConfigOptions config_;
  std::vector<ProviderChoice> providers_;
  std::optional<double> timeout_;
  std::shared_ptr<ChromeTrace> trace_;
};

}  // namespace tenon::cli
