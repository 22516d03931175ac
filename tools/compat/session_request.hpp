// A session as ONNX Runtime's clients ask for one. The Python module and the C library share this.
#pragma once

#include <algorithm>
#include <cctype>
#include <map>
#include <string>
#include <tenon/core/memory_limit.hpp>
#include <tenon/graph/add_outputs.hpp>
#include <tenon/graph/simplify.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/runtime/plugin.hpp>
#include <tenon/runtime/session.hpp>
#include <utility>
#include <vector>

#include "ports.hpp"

namespace tenon::compat {

// The ONNX Runtime release that the tests compare with. Clients refuse a version that seems too
// old.
inline constexpr const char* ort_version = "1.32.0";

struct SessionRequest {
  int intra_op_threads = 0;
  int inter_op_threads = 0;
  bool is_parallel = false;
  int optimization_level = 99;
  std::map<std::string, std::string> entries;
  std::vector<std::pair<std::string, ProviderOptions>> providers;
  std::vector<std::string> plugins;
  std::vector<std::string> outputs;  // beside the model's own
  std::map<std::string, Index> free_dimensions;
  std::map<std::string, Tensor> initializers;
  std::string optimized_path;
};

// A model's metadata, which a session does not keep.
struct Metadata {
  explicit Metadata(const Graph& graph) : graph_name{graph.name}, about{graph.about} {
    for (const auto& [key, value] : graph.metadata) entries[key] = value;
  }

  std::string graph_name;
  ModelInfo about;
  std::map<std::string, std::string> entries;
};

struct ClientSession {
  const std::vector<ValueInfo>& inputs() const { return session.inputs(); }
  const std::vector<ValueInfo>& overridable_initializers() const {
    return session.overridable_initializers();
  }
  const std::vector<ValueInfo>& outputs() const { return inferred_outputs; }

  Outputs run(std::vector<NamedTensor>& given, const RunOptions& options) const {
    rules.complete(given);
    return session.run(given, options);
  }

  InputRules rules;
  Session session;
  std::vector<ValueInfo> inferred_outputs{};
};

// "cuda" for "CUDAExecutionProvider", "CUDA" or "cuda".
inline std::string own_provider_name(std::string_view name) {
  constexpr std::string_view ending = "ExecutionProvider";
  std::string own{name.substr(0, name.size() - (name.ends_with(ending) ? ending.size() : 0))};
  for (char& letter : own)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return own;
}

// Turns a request into tenon's own terms.
class SessionMaker {
 public:
  SessionMaker(KernelTable table, std::vector<ProviderKind> kinds, SessionRequest request)
      : kernels{std::move(table)}, providers{std::move(kinds)}, request_{std::move(request)} {
    for (const std::string& file : request_.plugins)
      detail::add_plugin(load_plugin(file), kernels, providers, settings.passes);
    if (request_.intra_op_threads > 0)
      settings.config.set(options::intra_op_threads, request_.intra_op_threads);
    if (request_.is_parallel)
      settings.config.set(options::inter_op_threads, std::max(request_.inter_op_threads, 0));
    if (request_.optimization_level < 2) {
      settings.config.set(options::optimize,
                          request_.optimization_level == 1 ? Optimize::basic : Optimize::none);
    }
    for (const auto& [key, value] : request_.entries) add_entry(key, value);
    for (const auto& [name, given] : request_.providers) add_provider(name, given);
  }

  Graph load(const std::filesystem::path& path) const {
    return adapted(load_onnx(path, settings.config));
  }

  Graph load(std::span<const std::byte> bytes) const {
    const auto folder =
        request_.entries.find("session.model_external_initializers_file_folder_path");
    return adapted(load_onnx(bytes,
                             folder == request_.entries.end()
                                 ? std::nullopt
                                 : std::optional<std::filesystem::path>{folder->second},
                             settings.config));
  }

  std::shared_ptr<const ClientSession> build(Graph graph, const RunOptions& options = {}) const {
    if (!request_.optimized_path.empty()) {
      const detail::Budget budget{detail::memory_limit(settings.config), options};
      Graph simple = graph;
      detail::simplify(simple, kernels, detail::environment_of(kernels, settings.config));
      save_onnx(simple, request_.optimized_path);
    }
    const auto shapes = std::make_shared<InferredShapes>(graph);
    SessionSettings own = settings;
    own.passes.push_back(
        {"note_shapes", Phase::lowered, [shapes](GraphEditor& bound) { shapes->note(bound); }});
    InputRules rules{graph};
    const auto made = std::make_shared<ClientSession>(
        ClientSession{std::move(rules), {std::move(graph), kernels, std::move(own), options}});
    for (const ValueInfo& output : made->session.outputs())
      made->inferred_outputs.push_back(shapes->completed(output, made->inputs()));
    return made;
  }

  KernelTable kernels;
  std::vector<ProviderKind> providers;
  SessionSettings settings;

 private:
  static bool is_among(std::span<const OptionInfo* const> known, std::string_view key) {
    return std::any_of(known.begin(), known.end(), [&](const OptionInfo* option) {
      return option->key == key || option->alias.key == key;
    });
  }

  // ONNX Runtime's other keys tune its internals, and it ignores unknown ones. So an unknown key is
  // refused only if its prefix is one that tenon alone uses, or if it misspells one of tenon's.
  void add_entry(std::string_view key, std::string_view value) {
    const std::vector<const OptionInfo*> known = kernels.options();
    const std::string_view group = key.substr(0, key.find('.') + 1);
    const bool is_shared =
        group.empty() || group == "session." || group == "ep." || group == "memory.";
    const bool is_ours = std::any_of(known.begin(), known.end(), [&](const OptionInfo* option) {
      return is_shared ? detail::edit_distance(key, option->key) <= 2
                       : option->key.starts_with(group);
    });
    // ONNX Runtime's optimisers have other names than tenon's passes.
    if (key == options::disable_passes.alias.key) return;
    if (is_ours || is_among(known, key)) settings.config.set_text(key, value, known);
  }

  // When a provider is given by ONNX Runtime's name, the options that tenon's provider lacks are
  // ignored.
  void add_provider(const std::string& name, ProviderOptions given) {
    const std::string own = own_provider_name(name);
    const ProviderKind* kind = detail::find_provider(providers, own);
    std::erase_if(given, [&](const auto& option) {
      return own != name && option.first != "device_id" &&
             (kind == nullptr || !is_among(kind->options, option.first));
    });
    if (auto device = given.extract("device_id");
        device && kind != nullptr && device.mapped() != "0")
      given["device"] = device.mapped();
    settings.providers.push_back(detail::choose_provider(providers, own, given));
  }

  Graph adapted(Graph graph) const {
    for (Value& value : graph.values) {
      const auto given = request_.initializers.find(value.name);
      if (given != request_.initializers.end() && value.initializer.defined()) {
        if (given->second.type() != value.type ||
            given->second.shape() != value.initializer.shape())
          fail("initializer ", Quoted{value.name}, " must be ", value.initializer, ", found ",
               given->second);
        value.initializer = given->second;
      }
      if (!value.dimensions) continue;
      for (Dimension& dimension : *value.dimensions) {
        const auto size = request_.free_dimensions.find(dimension.name);
        if (size != request_.free_dimensions.end() && !dimension.is_fixed())
          dimension = size->second;
      }
    }
    return add_outputs(std::move(graph), request_.outputs);
  }

  SessionRequest request_;
};

}  // namespace tenon::compat
