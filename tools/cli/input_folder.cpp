#include "input_folder.hpp"

#include <algorithm>
#include <map>
#include <tenon/io/onnx.hpp>

#include "input_files.hpp"

namespace tenon::cli {
namespace {

std::optional<std::size_t> number_after(std::string_view prefix, std::string_view stem) {
  std::size_t number = 0;
  if (!stem.starts_with(prefix) || !detail::parse_number(stem.substr(prefix.size()), number))
    return {};
  return number;
}

bool is_test_data(const std::filesystem::path& path) {
  return path.extension() == ".pb" && number_after("input_", path.stem().string());
}

bool is_known_name(const Session& session, const std::string& name) {
  const std::vector<ValueInfo>& constants = session.constant_initializers();
  return find_input(session, name) != nullptr ||
         std::any_of(constants.begin(), constants.end(),
                     [&](const ValueInfo& one) { return one.name == name; });
}

NamedTensor read_numbered(const Session& session, const std::filesystem::path& path,
                          std::size_t position) {
  const std::vector<ValueInfo>& required = session.inputs();
  const ValueInfo* input = position < required.size() ? &required[position] : nullptr;
  NamedTensor stored;
  if (path.extension() == ".pb") {
    stored = load_onnx_value(path, input == nullptr ? DataType{} : input->type);
    if (is_known_name(session, stored.name)) return stored;
  }
  if (input == nullptr) {
    fail(Quoted{path.string()}, ": the model has no input ",
         Quoted{stored.name.empty() ? path.stem().string() : stored.name}, ", and only ",
         required.size(), " required ones");
  }
  return stored.tensor.defined() ? NamedTensor{input->name, stored.tensor}
                                 : read_input(session, input->name, path);
}

}  // namespace

InputFolder read_input_folder(const Session& session, const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder)) fail(Quoted{folder.string()}, " is not a folder");
  std::vector<std::filesystem::path> paths{std::filesystem::directory_iterator{folder}, {}};
  std::sort(paths.begin(), paths.end());
  // Files of ONNX test data come first, and take precedence over other files for the same inputs.
  std::stable_partition(paths.begin(), paths.end(), is_test_data);
  InputFolder found;
  std::map<std::string, std::filesystem::path> sources;
  for (const std::filesystem::path& path : paths) {
    const std::string ending = path.extension().string();
    const std::string stem = path.stem().string();
    // macOS writes a metadata file named "._NAME" beside each file that it copies.
    if ((ending != ".npy" && ending != ".npz" && ending != ".pb") || stem.starts_with("._"))
      continue;
    const std::optional<std::size_t> position = number_after("input_", stem);
    // Keras names its inputs input_1 and so on, but in ONNX's test data that is a position.
    if (find_input(session, stem) != nullptr && !is_test_data(path)) {
      found.inputs.push_back(read_input(session, stem, path));
    } else if (position) {
      found.inputs.push_back(read_numbered(session, path, *position));
    } else {
      if (!number_after("output_", stem)) found.stray_file = path.filename().string();
      continue;
    }
    const auto [source, is_new] = sources.emplace(found.inputs.back().name, path);
    if (is_new) continue;
    if (is_test_data(path) || !is_test_data(source->second)) {
      fail(Quoted{folder.string()}, ": both ", Quoted{source->second.filename().string()}, " and ",
           Quoted{path.filename().string()}, " give input ", Quoted{source->first});
    }
    found.inputs.pop_back();
  }
  return found;
}

}  // namespace tenon::cli
