#pragma once

#include <tenon/graph/add_outputs.hpp>
#include <tenon/runtime/plugin.hpp>
#include <tenon/runtime/session.hpp>

namespace tenon::inline TENON_MODE {

// Gathers a session's settings. Each `build` freezes a copy, so one builder can make many sessions.
// `Kernels` is an `Engine`, or any class with a static `table()`.
template <class Kernels>
class SessionBuilder {
 public:
  // Sets an option, such as one in `tenon::options`.
  template <class T, ValueFor<T> Value>
  SessionBuilder& set(const Option<T>& option, Value value) {
    settings_.config.set(option, value);
    return *this;
  }

  // Sets an option from text, as from a command line or a file. The key is one of the engine's
  // options, or an alias.
  SessionBuilder& set(std::string_view key, std::string_view value) {
    settings_.config.set_text(key, value, table().options());
    return *this;
  }

  // Sets how many threads share one node's work. Zero is one per usable core.
  SessionBuilder& threads(int count) { return set(options::intra_op_threads, count); }

  // Also runs independent nodes at the same time, on the same threads.
  SessionBuilder& parallel() { return set(options::inter_op_threads, 0); }

  // Runs on your own threads. The session then starts none of its own.
  SessionBuilder& executor(std::shared_ptr<Executor> executor) {
    settings_.executor = std::move(executor);
    return *this;
  }

  // Sends timing spans to `tracer`.
  SessionBuilder& tracer(std::shared_ptr<Tracer> tracer) {
    settings_.tracer = std::move(tracer);
    return *this;
  }

  // Sends the session's log messages to `callback`.
  SessionBuilder& log(std::function<void(LogLevel, std::string_view)> callback) {
    settings_.log = std::move(callback);
    return *this;
  }

  // Adds a graph pass. It runs on the model and on each subgraph, after the engine's own passes of
  // that phase.
  SessionBuilder& pass(std::string name, Phase phase, std::function<void(GraphEditor&)> rewrite) {
    settings_.passes.push_back({std::move(name), phase, std::move(rewrite)});
    return *this;
  }

  // Adds a plug-in's operators and passes. Later calls can name its options and its providers.
  SessionBuilder& plugin(const Plugin& plugin) {
    Extended more{table(), providers()};
    detail::add_plugin(plugin, more.table, more.providers, settings_.passes);
    extended_ = std::make_shared<const Extended>(std::move(more));
    return *this;
  }

  // Adds a provider. Providers are offered each node in the order of these calls, and the CPU takes
  // the rest.
  SessionBuilder& provider(ProviderChoice choice) {
    settings_.providers.push_back(std::move(choice));
    return *this;
  }

  // Adds a provider by name, as from a command line or a file. The name is "cpu", or one of the
  // engine's PROVIDERS, or a plug-in's.
  SessionBuilder& provider(std::string_view name, const ProviderOptions& options = {}) {
    return provider(detail::choose_provider(providers(), name, options));
  }

  // Makes an intermediate value an extra output, after the model's own. No fusion then removes it.
  SessionBuilder& output(std::string value) {
    outputs_.push_back(std::move(value));
    add_outputs_ = add_outputs;
    return *this;
  }

  // Builds a session. Move the graph in, so that its weights are not held twice. `options` can stop
  // the build, which computes the model's constants and so can be long.
  Session build(Graph graph, const RunOptions& options = {}) const {
    return detail::reporting_out_of_memory([&] {
      if (add_outputs_ != nullptr) graph = add_outputs_(std::move(graph), outputs_);
      return Session{std::move(graph), table(), settings_, options};
    });
  }

 private:
  struct Extended {
    KernelTable table;
    std::vector<ProviderKind> providers;
  };

  KernelTable table() const { return extended_ ? extended_->table : Kernels::table(); }
  std::vector<ProviderKind> providers() const {
    return extended_ ? extended_->providers : detail::providers_of<Kernels>();
  }

  SessionSettings settings_;
  std::vector<std::string> outputs_;
  // Called through a pointer, so that a program links `add_outputs` only if it calls `output`.
  decltype(&add_outputs) add_outputs_ = nullptr;
  std::shared_ptr<const Extended> extended_;  // null without plug-ins
};

}  // namespace tenon::inline TENON_MODE
