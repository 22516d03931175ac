#include "setup.hpp"

#include <tenon/io/onnx.hpp>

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

Setup::Setup(const KernelTable& kernels, const SessionFlags& flags)
    : kernels_{kernels}, trace_file_{flags.trace_file} {
  if (flags.threads) config_.set(options::intra_op_threads, *flags.threads);
  if (flags.parallel) config_.set(options::inter_op_threads, 0);
  for (const std::string& setting : flags.settings) {
    const auto [key, value] = split_assignment("--set", "KEY=VALUE", setting);
    config_.set_text(key, value, kernels.options());
  }
  if (!trace_file_.empty()) trace_ = std::make_shared<ChromeTrace>();
}

Graph Setup::load(const std::string& model) const {
  Graph graph;
  traced(trace_.get(), "load", "load", [&] { graph = load_onnx(model); });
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
