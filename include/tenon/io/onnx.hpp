// Reads and writes ONNX files. These functions are not header-only: link tenon::onnx, which also
// has the protobuf code that they need.
#pragma once

#include <filesystem>
#include <span>
#include <tenon/core/options.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon {

// Loads a model from a file or a pipe. External data is read from the model's folder, so a model
// from a pipe cannot have any. Of the options in `config`, those for loading and the memory limit
// apply.
Graph load_onnx(const std::filesystem::path& path, const ConfigOptions& config = {});

// Loads a model from memory. Without `data_folder`, a model with external data is refused. The
// graph does not refer to `bytes` afterwards.
Graph load_onnx(std::span<const std::byte> bytes,
                const std::optional<std::filesystem::path>& data_folder = {},
                const ConfigOptions& config = {});

// Returns the bytes of an ONNX file. All weights are stored inside it, so the model must be under
// protobuf's limit of 2 GB.
std::string serialize_onnx(const Graph& graph);

// Writes an ONNX file. If the weights total more than `most_inner_bytes`, the large ones go to a
// second file, `path` + ".data". An existing file is replaced only if it is empty or of the same
// kind.
void save_onnx(const Graph& graph, const std::filesystem::path& path,
               Index most_inner_bytes = 2'000'000'000);

// Reads a `.pb` file, as in ONNX's test data. A file does not say whether it is a sequence, an
// optional or a map, so it is read as a tensor unless `declared` is one of those.
NamedTensor load_onnx_value(const std::filesystem::path& path, DataType declared = {});
// Writes a `.pb` file. An existing file is replaced only if it is empty or holds such a value.
void save_onnx_value(const NamedTensor& value, const std::filesystem::path& path);

}  // namespace tenon
