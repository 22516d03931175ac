#include "input_files.hpp"

#include <fmt/core.h>

#include <cmath>
#include <tenon/core/numbers.hpp>
#include <tenon/io/npz.hpp>
#include <tenon/io/onnx_source.hpp>

#include "setup.hpp"

namespace tenon::cli {
namespace {

// Whether an array differs from an input only by NumPy's default width. Other mismatches, such as
// bytes for floats, more likely mean that a preprocessing step is missing.
bool is_convertible(DataType from, DataType to) {
  if (from == type_of<double>) return to == type_of<float> || detail::half_float_types.contains(to);
  const auto is_index = [](DataType type) {
    return type == type_of<Index> || type == type_of<std::int32_t>;
  };
  return from != to && is_index(from) && is_index(to);
}

// Arrays that were saved without names go to the required inputs, in order.
std::vector<NamedTensor> read_whole_archive(const Session& session,
                                            const std::filesystem::path& path) {
  std::vector<NamedTensor> inputs;
  for (NamedTensor& array : load_npz(path, session.config())) {
    std::size_t position = 0;
    if (find_input(session, array.name) == nullptr && array.name.starts_with("arr_") &&
        detail::parse_number(std::string_view{array.name}.substr(4), position) &&
        position < session.inputs().size())
      array.name = session.inputs()[position].name;
    inputs.push_back(fitted(session, array.name, array.tensor));
  }
  return inputs;
}

Tensor pick_array(const std::vector<NamedTensor>& arrays, const std::string& name) {
  std::string names;
  for (const NamedTensor& array : arrays) {
    if (array.name == name || arrays.size() == 1) return array.tensor;
    append_item(names, text(Quoted{array.name}));
  }
  fail("expected one array, or one named ", Quoted{name}, ", found ",
       names.empty() ? "none" : names);
}

// The format by the file's extension, or else by its content, since a pipe has no extension.
std::string format_of(const std::filesystem::path& path, const detail::InputFile& file) {
  std::string ending = path.extension().string();
  if (ending == ".pb" || ending == ".npz" || ending == ".npy") return ending;
  if (file.start(2) == "PK") return ".npz";
  return detail::onnx_value_kind().includes(file) ? ".pb" : ".npy";
}

}  // namespace

const ValueInfo* find_input(const Session& session, std::string_view name) {
  for (const std::vector<ValueInfo>* list :
       {&session.inputs(), &session.overridable_initializers()}) {
    for (const ValueInfo& input : *list) {
      if (input.name == name) return &input;
    }
  }
  return nullptr;
}

NamedTensor fitted(const Session& session, const std::string& name, const Tensor& array) {
  const ValueInfo* input = find_input(session, name);
  if (input == nullptr || !is_convertible(array.type(), input->type)) return {name, array};
  const Tensor result = converted(array, input->type);
  const bool may_round = array.type() == type_of<double>;
  for (Index i = 0; i < array.size(); ++i) {
    const double before = read_number(array.type(), array.data(), i);
    const double after = read_number(result.type(), result.data(), i);
    if (may_round ? std::isfinite(before) == std::isfinite(after) : before == after) continue;
    fail("input ", Quoted{name}, " must be ", input->type, ", found ", array, " whose element ", i,
         ", ", fmt::format("{}", before), ", does not fit");
  }
  fmt::print(
      stderr, "tenon: note: {}\n",
      text("input ", Quoted{name}, " is converted from ", array.type(), " to ", input->type));
  return {name, result};
}

NamedTensor read_input(const Session& session, const std::string& name,
                       const std::filesystem::path& path) {
  bool is_exact = false;
  const Tensor value = detail::naming_file(path, [&] {
    const auto file = detail::InputFile::file_or_pipe(path);
    const std::string format = format_of(path, file);
    if (format == ".npy") return detail::read_npy(file);
    if (format == ".npz") return pick_array(detail::read_npz(file, session.config()), name);
    is_exact = true;
    const ValueInfo* input = find_input(session, name);
    return detail::load_onnx_value_from(file, input == nullptr ? DataType{} : input->type).tensor;
  });
  return is_exact ? NamedTensor{name, value} : fitted(session, name, value);
}

std::vector<NamedTensor> read_input_argument(const Session& session, const std::string& argument) {
  // Either side may have an equals sign of its own.
  std::size_t cut = argument.find('=');
  while (cut != std::string::npos && find_input(session, argument.substr(0, cut)) == nullptr)
    cut = argument.find('=', cut + 1);
  if (cut != std::string::npos)
    return {read_input(session, argument.substr(0, cut),
                       detail::path_from_utf8(argument.substr(cut + 1)))};
  std::error_code ignored;
  if (std::filesystem::is_fifo(detail::path_from_utf8(argument), ignored) ||
      (argument.ends_with(".npz") &&
       (argument.find('=') == std::string::npos ||
        std::filesystem::exists(detail::path_from_utf8(argument), ignored))))
    return read_whole_archive(session, detail::path_from_utf8(argument));
  const auto [name, path] = split_assignment("--input", "NAME=FILE", argument);
  return {read_input(session, name, detail::path_from_utf8(path))};
}

}  // namespace tenon::cli
