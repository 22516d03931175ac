// The one translation unit of tenon::onnx.
#pragma once

#include <tenon/io/onnx.hpp>
#include <tenon/io/onnx_containers.ipp>
#include <tenon/io/onnx_reader.ipp>
#include <tenon/io/onnx_writer.ipp>

namespace tenon {
namespace detail {

inline void parse_file(const InputFile& file, std::string_view expected,
                       google::protobuf::MessageLite& message) {
  const Buffer content = file.read_all();
  parse_message({content.data(), static_cast<std::size_t>(content.size())}, expected, message);
}

Graph load_onnx_from(const InputFile& model, const ExternalFiles& external) {
  tenon_onnx::ModelProto proto;
  parse_file(model, "an ONNX model", proto);
  return graph_from(proto, external);
}

}  // namespace detail

Graph load_onnx(const std::filesystem::path& path) {
  return detail::naming_file(path, [&] {
    return detail::load_onnx_from(detail::InputFile{path}, detail::files_in(path.parent_path()));
  });
}

Graph load_onnx(std::span<const std::byte> bytes,
                const std::optional<std::filesystem::path>& data_folder) {
  tenon_onnx::ModelProto model;
  detail::parse_message(bytes, "an ONNX model", model);
  return detail::graph_from(model, data_folder ? detail::files_in(*data_folder) : nullptr);
}

std::string serialize_onnx(const Graph& graph) {
  return detail::serialize_message(detail::model_from(graph));
}

void save_onnx(const Graph& graph, const std::filesystem::path& path) {
  detail::write_file(path, {detail::naming_file(path, [&] { return serialize_onnx(graph); })});
}

NamedTensor load_onnx_value(const std::filesystem::path& path, DataType declared) {
  const auto load = [&](auto proto, std::string_view expected) {
    detail::parse_file(detail::InputFile{path}, expected, proto);
    return NamedTensor{proto.name(),
                       detail::value_from(proto, declared.element, declared.container)};
  };
  return detail::naming_file(path, [&] {
    if (declared.is_tensor()) return load(tenon_onnx::TensorProto{}, "an ONNX tensor");
    if (declared.container == Container::sequence)
      return load(tenon_onnx::SequenceProto{}, "an ONNX sequence");
    return load(tenon_onnx::OptionalProto{}, "an ONNX optional");
  });
}

void save_onnx_value(const NamedTensor& value, const std::filesystem::path& path) {
  const auto serialize = [&](auto proto) {
    detail::write_value(value.tensor, value.name, proto);
    return detail::serialize_message(proto);
  };
  const Container container = value.tensor.type().container;
  const std::string bytes = detail::naming_file(path, [&] {
    if (container == Container::tensor) return serialize(tenon_onnx::TensorProto{});
    if (container == Container::sequence) return serialize(tenon_onnx::SequenceProto{});
    return serialize(tenon_onnx::OptionalProto{});
  });
  detail::write_file(path, {bytes});
}

}  // namespace tenon
