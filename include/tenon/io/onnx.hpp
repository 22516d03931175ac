// ONNX files. These are always compiled, with the protobuf code that they need: link tenon::onnx.
#pragma once

#include <filesystem>
#include <span>
#include <tenon/core/options.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon {

// External data is read from the model's folder, so a pipe can give only a model that has none. Of
// `config`, the options for loading and the limit on memory apply.
Graph load_onnx(const std::filesystem::path& path, const ConfigOptions& config = {});

// Without `data_folder`, a model with external data is refused. The graph keeps nothing of `bytes`.
Graph load_onnx(std::span<const std::byte> bytes,
                const std::optional<std::filesystem::path>& data_folder = {},
                const ConfigOptions& config = {});

// All weights are stored inside, so the model must be under protobuf's limit of 2 GB.
std::string serialize_onnx(const Graph& graph);

// Where the weights have more bytes than that, the large ones go to a second file, `path` +
// ".data". The functions that save replace only an empty file or one of the kind that they write.
void save_onnx(const Graph& graph, const std::filesystem::path& path,
               Index most_inner_bytes = 2'000'000'000);

// The `.pb` files of ONNX's test data. A file does not say whether it is a sequence, an optional or
// a map, so it is read as a tensor unless `declared` is one of those.
NamedTensor load_onnx_value(const std::filesystem::path& path, DataType declared = {});
void save_onnx_value(const NamedTensor& value, const std::filesystem::path& path);

}  // namespace tenon
