#include "setup.hpp"

#include <algorithm>

namespace tenon::cli {

std::pair<std::string, std::string> split_assignment(std::string_view flag, std::string_view form,
                                                     const std::string& argument) {
  const auto equals = argument.find('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError{text(flag, " takes ", form, ", found ", Quoted{argument})};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::string printable(std::string_view name) {
  const std::string quoted = text(Quoted{name});
  return quoted.substr(1, quoted.size() - 2);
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
  for (const std::string& setting : flags.session.settings) add(setting);
  return all;
}

Setup::Setup(const KernelTable& kernels, const ModelFlags& flags)
    : kernels_{kernels}, trace_file_{flags.session.trace_file} {
  const std::vector<const OptionInfo*> known = kernels.options();
  const std::vector<std::string> packed = flags.model.settings();
  for (const std::string& setting : all_settings(flags)) {
    const std::pair<std::string, std::string> parts =
        split_assignment("--set", "KEY=VALUE", setting);
    const auto has_key = [&](const OptionInfo* one) {
      return one->key == parts.first || one->alias.key == parts.first;
    };
    if (flags.only_looks && std::count(packed.begin(), packed.end(), setting) > 0 &&
        std::none_of(known.begin(), known.end(), has_key))
      continue;
    config_.set_text(parts.first, parts.second, known);
  }
  if (!trace_file_.empty()) trace_ = std::make_shared<ChromeTrace>();
}

Graph Setup::load(const ModelFile& model) const {
  Graph graph;
  traced(trace_.get(), "load", "load", [&] { graph = model.load(); });
  return graph;
}

Session Setup::build(Graph graph, std::shared_ptr<Tracer> tracer) const {
  return {std::move(graph),
          kernels_,
          {.config = config_, .tracer = tracer ? std::move(tracer) : trace_}};
}

void Setup::finish() const {
  if (trace_) trace_->save(trace_file_);
}

}  // namespace tenon::cli
