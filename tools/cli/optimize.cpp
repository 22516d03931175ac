#include <fmt/core.h>

#include <tenon/core/memory_limit.hpp>
#include <tenon/graph/simplify.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/io/onnx_source.hpp>

#include "setup.hpp"

namespace tenon::cli {

int optimize(const Host& host, const OptimizeFlags& flags) {
  const ConfigOptions config = host.kernels.with_pins(Setup{host, flags}.config());
  Graph graph = flags.model.load(config);
  if (std::error_code ignored;
      std::filesystem::equivalent(flags.model.path, flags.output, ignored)) {
    detail::FilesRead::remove(flags.output);
    detail::FilesRead::remove(std::filesystem::path{flags.output} += ".data");
  }
  detail::OutputFile::check_target(flags.output, detail::onnx_model_kind());
  const std::size_t nodes = graph.nodes.size();
  const detail::Budget budget{detail::memory_limit(config)};
  detail::simplify(graph, host.kernels, detail::environment_of(host.kernels, config));
  save_onnx(graph, flags.output);
  fmt::print("{}: {} nodes, from {}\n", printable(detail::utf8_of(flags.output)),
             graph.nodes.size(), nodes);
  return 0;
}

}  // namespace tenon::cli
