// ONNX files from any source: a folder, a pipe or a packed program.
#pragma once

#include <functional>
#include <tenon/core/options.hpp>
#include <tenon/core/output_file.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

// Opens a file of external data by its path, which is relative and has no "..".
using ExternalFiles = std::function<InputFile(const std::filesystem::path&)>;

// Links may not lead out of the folder, except in a Hugging Face cache from `snapshots` to `blobs`.
ExternalFiles files_in(const std::filesystem::path& folder);

// The same, and if the model is a link, they may also lead to the folder where it really is.
ExternalFiles files_beside(const std::filesystem::path& model);

Graph load_onnx_from(const InputFile& model, const ExternalFiles& external,
                     const ConfigOptions& config);
NamedTensor load_onnx_value_from(const InputFile& file, DataType declared);

FileKind onnx_model_kind();
FileKind onnx_value_kind();

}  // namespace tenon::detail
