#include <fmt/core.h>

#include <tenon/io/npz.hpp>
#include <tenon/testing/diff.hpp>

#include "input_files.hpp"
#include "inputs.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

// The flags of the reference session: no optimisation, the same threads, memory limit and timeout,
// and then whatever --against-set gives.
SessionFlags reference_flags(const Host& host, const Setup& setup, const DiffFlags& flags) {
  SessionFlags reference;
  reference.timeout = flags.session.timeout;
  for (const OptionInfo* option : std::initializer_list<const OptionInfo*>{
           &options::intra_op_threads, &options::memory_limit}) {
    if (setup.config().is_set(*option))
      reference.settings.push_back(text(option->key, "=", setup.config().as_text(*option)));
  }
  if (!host.kernels.is_pinned(options::optimize))
    reference.settings.push_back(text(options::optimize.key, "=none"));
  for (const std::string& setting : flags.reference_settings) {
    split_assignment("--against-set", "KEY=VALUE", setting);
    reference.settings.push_back(setting);
  }
  return reference;
}

std::vector<NamedTensor> run_reference(const Host& host, const SessionFlags& flags, Graph graph,
                                       std::span<const NamedTensor> inputs) {
  const Setup setup{host, flags};
  const Outputs outputs = setup.build(std::move(graph)).run(inputs, setup.run_options());
  return {outputs.begin(), outputs.end()};
}

// Saved reference values hold only for the inputs that produced them, so with a reference file no
// input is made up.
std::vector<NamedTensor> choose_inputs(const Session& session, const DiffFlags& flags,
                                       std::span<const NamedTensor> saved) {
  InputFlags sources = flags.inputs;
  sources.make_up = flags.reference_file.empty();
  std::vector<NamedTensor> inputs;
  for (const NamedTensor& array : saved) {
    if (find_input(session, array.name) != nullptr)
      inputs.push_back(fitted(session, array.name, array.tensor));
  }
  return gather_inputs(session, sources, std::move(inputs));
}

}  // namespace

int diff(const Host& host, const Host& built_in, const DiffFlags& flags) {
  if (std::isnan(flags.tolerance)) throw UsageError{"--tolerance takes a number"};
  const Setup setup{host, flags};
  const Graph graph = setup.load(flags.model);
  std::vector<NamedTensor> saved;
  if (!flags.reference_file.empty()) saved = load_npz(flags.reference_file, setup.config());
  const std::vector<NamedTensor> inputs = choose_inputs(setup.build(graph), flags, saved);

  const auto reference = [&](const std::vector<std::string>& wanted) {
    if (!flags.reference_file.empty()) return std::move(saved);
    const SessionFlags plain = reference_flags(host, setup, flags);
    Host own = host;
    own.kernels = built_in.kernels;
    own.passes = built_in.passes;
    try {
      return run_reference(own, plain, add_outputs(graph, wanted), inputs);
    } catch (const UnsupportedNodes&) {
      if (host.kernels.entries().size() == built_in.kernels.entries().size()) throw;
    }
    fmt::print(stderr,
               "tenon: note: the reference needs the plug-ins' operators too; to check those, "
               "give another engine's values with --against\n");
    own.kernels = host.kernels;
    return run_reference(own, plain, add_outputs(graph, wanted), inputs);
  };
  const testing::DiffReport report =
      testing::diff(graph, host.kernels, setup.settings(), inputs, reference,
                    {flags.tolerance, [&] { return setup.run_options(); }});
  setup.finish();
  fmt::print("{}", testing::describe(report));
  return report.agrees() ? 0 : 1;
}

}  // namespace tenon::cli
