#include "setup.hpp"

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr std::string_view provider_key = "provider";
constexpr std::string_view provider_prefix = "provider.";

// An option "NAME.KEY" goes to the provider NAME. Any other key goes to each provider that has an
// option of that name.
std::vector<ProviderChoice> choose_providers(const Host& host, std::string_view list,
                                             const ProviderOptions& given) {
  std::vector<std::string> names;
  for (; !list.empty(); list.remove_prefix(std::min(list.size(), names.back().size() + 1)))
    names.emplace_back(list.substr(0, list.find(',')));
  if (names.empty() && !given.empty()) throw UsageError{"--provider-option needs a --provider"};
  std::vector<ProviderOptions> routed(names.size());
  for (const auto& option : given) {
    const std::string& key = option.first;
    bool is_taken = false;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const ProviderKind* kind = detail::find_provider(host.providers, names[i]);
      const bool is_named = key.starts_with(names[i] + ".");
      const auto has_key = [&](const OptionInfo* one) { return one->key == key; };
      if (!is_named &&
          (kind == nullptr || std::none_of(kind->options.begin(), kind->options.end(), has_key)))
        continue;
      routed[i][key.substr(is_named ? names[i].size() + 1 : 0)] = option.second;
      is_taken = true;
    }
    if (!is_taken) routed[0].insert(option);  // which refuses it
  }
  std::vector<ProviderChoice> choices(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    choices[i] = detail::choose_provider(host.providers, names[i], routed[i]);
  return choices;
}

}  // namespace

std::pair<std::string, std::string> split_assignment(std::string_view flag, std::string_view form,
                                                     const std::string& argument) {
  const auto equals = argument.find('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError{text(flag, " takes ", form, ", found ", Quoted{argument})};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::vector<std::string> all_settings(const ModelFlags& flags) {
  std::vector<std::string> all = flags.model.settings();
  const auto add = [&](const std::string& setting) {
    const std::string start = split_assignment("--set", "KEY=VALUE", setting).first + "=";
    std::erase_if(all, [&](const std::string& earlier) { return earlier.starts_with(start); });
    all.push_back(setting);
  };
  if (flags.session.threads) add(text(options::intra_op_threads.key, "=", *flags.session.threads));
  if (flags.session.parallel) add(text(options::inter_op_threads.key, "=0"));
  const auto is_for_providers = [](const std::string& setting) {
    return setting.starts_with(text(provider_key, "=")) || setting.starts_with(provider_prefix);
  };
  if (!flags.session.providers.empty()) {
    std::string names;
    for (const std::string& name : flags.session.providers) append_item(names, name, ",");
    const std::string setting = text(provider_key, "=", names);
    // Packed provider options belong to the packed providers, so another list of providers drops
    // them.
    if (std::count(all.begin(), all.end(), setting) == 0) std::erase_if(all, is_for_providers);
    add(setting);
  }
  for (const std::string& option : flags.session.provider_options) {
    split_assignment("--provider-option", "KEY=VALUE", option);
    add(text(provider_prefix, option));
  }
  for (const std::string& setting : flags.session.settings) add(setting);
  if (flags.session.cpu) {
    std::erase_if(all, [&](const std::string& setting) {
      return is_for_providers(setting) || setting.starts_with(options::disable_cpu_fallback.key);
    });
  }
  return all;
}

Setup::Setup(const Host& host, const ModelFlags& flags)
    : kernels_{host.kernels}, passes_{host.passes}, timeout_{flags.session.timeout} {
  const std::vector<const OptionInfo*> known = kernels_.options();
  std::string providers;
  ProviderOptions provider_options;
  const std::vector<std::string> packed = flags.model.settings();
  for (const std::string& setting : all_settings(flags)) {
    const std::pair<std::string, std::string> parts =
        split_assignment("--set", "KEY=VALUE", setting);
    const auto has_key = [&](const OptionInfo* one) {
      return one->key == parts.first || one->alias.key == parts.first;
    };
    if (flags.only_looks && std::count(packed.begin(), packed.end(), setting) > 0 &&
        (std::none_of(known.begin(), known.end(), has_key) ||
         parts.first == options::disable_cpu_fallback.key) &&
        (flags.session.providers.empty() || !parts.first.starts_with(provider_key)))
      continue;
    if (parts.first == provider_key) {
      providers = parts.second;
    } else if (parts.first.starts_with(provider_prefix)) {
      provider_options[parts.first.substr(provider_prefix.size())] = parts.second;
    } else {
      config_.set_text(parts.first, parts.second, known);
    }
  }
  providers_ = choose_providers(host, providers, provider_options);
  if (config_[options::context_enable] && config_[options::context_file_path].empty() &&
      !flags.model.path.empty() && flags.model.piped == nullptr)
    config_.set(options::context_file_path, detail::utf8_of(flags.model.path) + ".ctx");
  if (!flags.session.trace_file.empty())
    trace_ = std::make_shared<ChromeTrace>(flags.session.trace_file);
}

Graph Setup::load(const ModelFile& model) const {
  Graph graph;
  detail::traced(trace_.get(), "load", "load", [&] { graph = model.load(config_); });
  return graph;
}

Session Setup::build(Graph graph, std::shared_ptr<Tracer> tracer) const {
  SessionSettings chosen = settings();
  if (tracer) chosen.tracer = std::move(tracer);
  return {std::move(graph), kernels_, std::move(chosen), run_options()};
}

SessionSettings Setup::settings() const {
  return {.config = config_, .tracer = trace_, .providers = providers_, .passes = passes_};
}

RunOptions Setup::run_options() const {
  using Clock = std::chrono::steady_clock;
  if (!timeout_) return {};
  return {.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                         std::chrono::duration<double>{*timeout_})};
}

void Setup::finish() const {
  if (trace_) trace_->save();
}

}  // namespace tenon::cli
