// ONNX files from any source: a folder, a pipe or a packed program.
#pragma once

#include <functional>
#include <tenon/core/options.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

// Opens a file of external data by its path, which is relative and has no "..".
using ExternalFiles = std::function<InputFile(const std::filesystem::path&)>;

// Opens files in `folder`. Symbolic links may not lead out of it, except from `snapshots` to
// `blobs` in a Hugging Face cache.
ExternalFiles files_in(const std::filesystem::path& folder);

// Like `files_in` for the model's folder. If the model is itself a symbolic link, links may also
// lead to the folder of its target.
ExternalFiles files_beside(const std::filesystem::path& model);

Graph load_onnx_from(const InputFile& model, const ExternalFiles& external,
                     const ConfigOptions& config);
NamedTensor load_onnx_value_from(const InputFile& file, DataType declared);

FileKind onnx_model_kind();
FileKind onnx_value_kind();

}  // namespace tenon::detail
