// Loading a model whose files are not in a folder, as those of a packed program are not.
#pragma once

#include <functional>
#include <tenon/core/file.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

// Opens a file of external data by its path, which is relative and has no "..".
using ExternalFiles = std::function<InputFile(const std::filesystem::path&)>;

inline ExternalFiles files_in(const std::filesystem::path& folder) {
  return [folder](const std::filesystem::path& name) { return InputFile{folder / name}; };
}

Graph load_onnx_from(const InputFile& model, const ExternalFiles& external);

}  // namespace tenon::detail
