// The one translation unit of tenon::onnx.
#pragma once

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <tenon/io/onnx.hpp>
#include <tenon/io/onnx_containers.ipp>
#include <tenon/io/onnx_reader.ipp>
#include <tenon/io/onnx_writer.ipp>

namespace tenon {
namespace detail {

// Parsing piece by piece keeps the weights from being held twice.
class FileStream : public google::protobuf::io::CopyingInputStream {
 public:
  explicit FileStream(InputFile file) : file_{std::move(file)} {}

  int Read(void* buffer, int size) override {
    const Index bytes = std::min<Index>(size, file_.size() - offset_);
    file_.read(std::exchange(offset_, offset_ + bytes), buffer, bytes);
    return static_cast<int>(bytes);
  }

 private:
  InputFile file_;
  Index offset_ = 0;
};

inline void parse_file(const InputFile& file, std::string_view expected,
                       google::protobuf::MessageLite& message) {
  expect_parsable_size(file.size(), expected);
  FileStream pieces{file};
  google::protobuf::io::CopyingInputStreamAdaptor stream{&pieces, 1 << 16};
  if (file.size() == 0 || !message.ParseFromZeroCopyStream(&stream))
    fail("expected ", expected, ", but ",
         guess_file_kind(file.part(0, std::min<Index>(file.size(), 4096)).read_text()));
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

void save_onnx(const Graph& graph, const std::filesystem::path& path, Index most_inner_bytes) {
  detail::ExternalData data{path.filename().string() + ".data"};
  const std::string bytes = detail::naming_file(path, [&] {
    const bool fits = detail::stored_bytes(graph) <= most_inner_bytes;
    return detail::serialize_message(detail::model_from(graph, fits ? nullptr : &data));
  });
  detail::OutputFile model{path};
  model.write(bytes);
  model.close();
  if (!data.pieces.empty()) {
    detail::OutputFile weights{path.parent_path() / data.file};
    for (const std::string_view piece : data.pieces) weights.write(piece);
    weights.commit();
  }
  model.commit();
}

NamedTensor load_onnx_value(const std::filesystem::path& path, DataType declared) {
  return detail::naming_file(path, [&] {
    return detail::with_message_for(declared, [&](auto proto, std::string_view expected) {
      detail::parse_file(detail::InputFile{path}, expected, proto);
      return NamedTensor{proto.name(), detail::value_from(proto, declared)};
    });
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
  detail::write_file(path, {bytes});
}

}  // namespace tenon
