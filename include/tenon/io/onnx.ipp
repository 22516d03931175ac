// The one translation unit of tenon::onnx.
#pragma once

#include <tenon/core/memory_limit.hpp>
#include <tenon/io/onnx.hpp>
#include <tenon/io/onnx_containers.ipp>
#include <tenon/io/onnx_folders.ipp>
#include <tenon/io/onnx_reader.ipp>
#include <tenon/io/onnx_writer.ipp>

namespace tenon {
namespace detail {

inline Graph read_model(const InputFile& model, const ExternalFiles& external,
                        const ConfigOptions& config) {
  // Each level of nesting uses stack space, so the option has a ceiling.
  constexpr int deepest = 256;
  const int nesting_limit = config[options::nesting_limit];
  if (nesting_limit > deepest)
    fail(ErrorCode::invalid_argument, "option ", options::nesting_limit.key, " takes at most ",
         deepest, "; found ", nesting_limit);
  const Budget budget{memory_limit(config)};
  // Outside an arena, protobuf leaks when an allocation fails.
  google::protobuf::Arena arena;
  tenon_onnx::ModelProto& proto = *tenon_onnx::ModelProto::default_instance().New(&arena);
  parse_file(model, "an ONNX model", proto, nesting_limit);
  if (!proto.has_graph()) fail("expected an ONNX model, but it has no graph");
  FunctionInliner{proto, arena, config}.expand_all(*proto.mutable_graph());
  if (!external || !config[options::map_weights]) return graph_from(proto, external);
  return graph_from(proto,
                    [&](const std::filesystem::path& name) { return external(name).mappable(); });
}

Graph load_onnx_from(const InputFile& model, const ExternalFiles& external,
                     const ConfigOptions& config) {
  return classified_as(ErrorCode::invalid_model,
                       [&] { return read_model(model, external, config); });
}

NamedTensor load_onnx_value_from(const InputFile& file, DataType declared) {
  return with_message_for(declared, [&](auto proto, std::string_view expected) {
    parse_file(file, expected, proto, 0);
    return NamedTensor{proto.name(), value_from(proto, declared)};
  });
}

FileKind onnx_model_kind() {
  return {"an ONNX model",
          [](const InputFile& file) { return guess_message_kind(file) == MessageKind::model; }};
}

FileKind onnx_value_kind() {
  return {"a value in ONNX's format",
          [](const InputFile& file) { return guess_message_kind(file) == MessageKind::value; }};
}

// Raw weights have no signature, so a file counts as weights if the model being replaced names it.
inline FileKind weights_kind(const std::filesystem::path& model, const std::string& name) {
  return {"the weights of the model that it is named after", [=](const InputFile& /*weights*/) {
            return std::filesystem::exists(model) &&
                   InputFile{model}.read_text().find(name) != std::string::npos;
          }};
}

}  // namespace detail

Graph load_onnx(const std::filesystem::path& path, const ConfigOptions& config) {
  return detail::naming_file(path, [&] {
    const auto file = detail::InputFile::file_or_pipe(path);
    return detail::load_onnx_from(file, file.is_piped() ? nullptr : detail::files_beside(path),
                                  config);
  });
}

Graph load_onnx(std::span<const std::byte> bytes,
                const std::optional<std::filesystem::path>& data_folder,
                const ConfigOptions& config) {
  return detail::reporting_out_of_memory([&] {
    return detail::load_onnx_from(detail::InputFile::in_memory(bytes),
                                  data_folder ? detail::files_in(*data_folder) : nullptr, config);
  });
}

std::string serialize_onnx(const Graph& graph) {
  return detail::serialize_message(detail::model_from(graph));
}

void save_onnx(const Graph& graph, const std::filesystem::path& path, Index most_inner_bytes) {
  detail::ExternalData data{detail::utf8_of(path.filename()) + ".data"};
  const std::string bytes = detail::naming_file(path, [&] {
    const bool fits = detail::stored_bytes(graph) <= most_inner_bytes;
    return detail::serialize_message(detail::model_from(graph, fits ? nullptr : &data));
  });
  detail::OutputFile model{path, detail::onnx_model_kind()};
  model.write(bytes);
  model.close();
  if (!data.pieces.empty()) {
    detail::OutputFile weights{path.parent_path() / detail::path_from_utf8(data.file),
                               detail::weights_kind(path, data.file)};
    for (const std::string_view piece : data.pieces) weights.write(piece);
    weights.commit();
  }
  model.commit();
}

NamedTensor load_onnx_value(const std::filesystem::path& path, DataType declared) {
  return detail::naming_file(path, [&] {
    return detail::load_onnx_value_from(detail::InputFile::file_or_pipe(path), declared);
  });
}

void save_onnx_value(const NamedTensor& value, const std::filesystem::path& path) {
  const std::string bytes = detail::naming_file(path, [&] {
    return detail::with_message_for(value.tensor.type(),
                                    [&](auto proto, std::string_view /*kind*/) {
                                      detail::write_value(value.tensor, value.name, proto);
                                      return detail::serialize_message(proto);
                                    });
  });
  detail::write_file(path, detail::onnx_value_kind(), {bytes});
}

}  // namespace tenon
