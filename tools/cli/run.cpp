#include <fmt/core.h>

#include <numeric>
#include <tenon/graph/add_outputs.hpp>
#include <tenon/io/npz.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/io/onnx_source.hpp>
#include <tenon/testing/compare.hpp>

#include "inputs.hpp"
#include "setup.hpp"

namespace tenon::cli {
namespace {

std::string summarize(const Tensor& tensor);

std::string summarize_items(const Tensor& container) {
  const std::vector<Tensor>& items = container.items();
  if (container.type().is_map())
    return text("keys ", summarize(items[0]), " to ", summarize(items[1]));
  if (items.empty()) return text(container, ", empty");
  return text(container, " of ", items.size(), ", the first ", summarize(items[0]));
}

std::string summarize(const Tensor& tensor) {
  constexpr Index most_shown = 6;
  if (!tensor.type().is_tensor()) return summarize_items(tensor);
  const std::vector<double> values = testing::detail::as_doubles(tensor);
  const bool is_text = tensor.type() == type_of<std::string>;
  if (values.empty() && !is_text) return text(tensor);
  std::string first;
  for (Index i = 0; i < std::min(most_shown, tensor.size()); ++i) {
    append_item(first, is_text ? text(Quoted{tensor.view<std::string>()[i]})
                               : fmt::format("{:.7g}", values[i]));
  }
  if (tensor.size() <= most_shown) return text(tensor, " ", first);
  if (is_text) return text(tensor, " ", first, ", ...");
  const auto low = std::min_element(values.begin(), values.end());
  const auto high = std::max_element(values.begin(), values.end());
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  return fmt::format("{} {}, ... (min {:.7g}, mean {:.7g}, max {:.7g} at {})", text(tensor), first,
                     *low, mean, *high, high - values.begin());
}

void write_outputs(const Outputs& outputs, const std::filesystem::path& folder,
                   const std::string& format) {
  const auto path_of = [&](Index position) {
    return folder / text("output_", position, ".", format);
  };
  // Every output is checked first, so that a refusal leaves no file written.
  Index position = 0;
  for (const NamedTensor& output : outputs) {
    if (format == "npy" && !detail::npy_can_hold(output.tensor.type())) {
      fail("output ", Quoted{output.name}, " is ", output.tensor.type(),
           ", which .npy cannot hold; use --format pb");
    }
    detail::OutputFile::check_target(
        path_of(position++), format == "npy" ? detail::npy_kind() : detail::onnx_value_kind());
  }
  detail::make_folder(folder);
  position = 0;
  for (const NamedTensor& output : outputs) {
    const std::filesystem::path path = path_of(position++);
    if (format == "npy") {
      save_npy(output.tensor, path);
    } else {
      save_onnx_value(output, path);
    }
  }
}

}  // namespace

int run(const Host& host, const RunFlags& flags) {
  const Setup setup{host, flags};
  const Session session = setup.build(add_outputs(setup.load(flags.model), flags.outputs));
  const std::vector<NamedTensor> inputs = gather_inputs(session, flags.inputs);
  if (inputs.empty() && !session.inputs().empty()) {
    std::string needed;
    for (const ValueInfo& input : session.inputs())
      append_item(needed, text(Quoted{input.name}, " (", describe_type(input), ")"));
    fail("missing input ", needed, "; use --input NAME=FILE, --input-dir DIR or --make-up-inputs");
  }
  if (!flags.archive.empty()) detail::OutputFile::check_target(flags.archive, detail::npz_kind());
  for (const ValueInfo& output : session.outputs()) {
    if (!flags.archive.empty() && !detail::npy_can_hold(output.type))
      fail("output ", Quoted{output.name}, " is ", output.type,
           ", which .npz cannot hold; use --output-dir with --format pb");
  }
  const Outputs outputs = session.run(inputs, setup.run_options());
  if (!flags.archive.empty()) save_npz({outputs.begin(), outputs.end()}, flags.archive);
  if (!flags.output_folder.empty()) write_outputs(outputs, flags.output_folder, flags.format);
  setup.finish();
  for (const NamedTensor& output : outputs)
    fmt::print("{}: {}\n", printable(output.name), summarize(output.tensor));
  return 0;
}

}  // namespace tenon::cli
