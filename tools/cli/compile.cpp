#include <fmt/core.h>

#include <tenon/codegen/header_writer.hpp>

#include "inputs.hpp"
#include "setup.hpp"

namespace tenon::cli {

int compile(const Host& host, const CompileFlags& flags) {
  detail::CompileRequest request{.name = flags.name,
                                 .config = Setup{host, flags}.config(),
                                 .freeze_initializers = flags.freeze_initializers};
  for (const std::string& argument : flags.inputs.shapes) {
    const auto [name, spelling] = split_assignment("--shape", "NAME=1x128", argument);
    request.shapes.emplace_back(name, parse_shape(spelling));
  }
  for (const std::string& argument : flags.carried)
    request.carried.push_back(split_assignment("--carry", "OUTPUT=INPUT", argument));
  const detail::Budget budget{detail::memory_limit(request.config)};
  const detail::StaticPlan plan = detail::write_compiled_model(
      flags.model.load(request.config), host.kernels, host.sources, request, flags.output_folder);
  fmt::print("{}.hpp: {} nodes, an arena of {} bytes\n",
             printable(detail::utf8_of(flags.output_folder / flags.name)), plan.steps.size(),
             plan.arena_bytes);
  return 0;
}

}  // namespace tenon::cli
