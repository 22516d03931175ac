// Bytes to protobuf messages, and the reason when that fails, which protobuf does not give.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <tenon_onnx.pb.h>

#include <tenon/core/file.hpp>
#include <tenon/core/options.hpp>
#include <tenon/io/file_kind.hpp>

namespace tenon::detail {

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

// Steps through a message's fields without a schema.
class WireFields {
 public:
  explicit WireFields(InputFile message) : message_{std::move(message)} {}

  // False at the end, and at a field that is malformed or that runs past the end.
  bool next() {
    if (end_ >= message_.size()) return false;
    const std::uint64_t tag = varint();
    number_ = tag >> 3;
    is_integer_ = (tag & 7) == 0;
    std::uint64_t bytes = 0;
    switch (number_ == 0 ? 7 : tag & 7) {
      case 0: varint(); break;
      case 1: bytes = 8; break;
      case 2: bytes = varint(); break;
      case 5: bytes = 4; break;
      default: return false;
    }
    if (bytes > INT32_MAX) return false;
    start_ = end_;
    end_ += static_cast<Index>(bytes);
    return end_ <= message_.size();
  }

  std::uint64_t number() const { return number_; }
  bool is_integer() const { return is_integer_; }
  InputFile content() const { return message_.part(start_, end_ - start_); }
  Index end() const { return end_; }

 private:
  std::uint64_t varint() {
    std::uint64_t value = 0;
    std::uint8_t byte = 0x80;
    for (int shift = 0; shift < 64 && byte >= 0x80; shift += 7, ++end_) {
      byte = 0;
      if (end_ < message_.size()) message_.read(end_, &byte, 1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
    }
    return value;
  }

  InputFile message_;
  std::uint64_t number_ = 0;
  bool is_integer_ = false;
  Index start_ = 0;
  Index end_ = 0;
};

// Follows a path of nested fields, given by their numbers. Returns whether any field at the end of
// that path passes `test`.
inline bool has_field(const InputFile& message, std::initializer_list<int> numbers,
                      FunctionRef<bool(const InputFile&)> test, std::size_t step = 0) {
  if (step == numbers.size()) return test(message);
  for (WireFields fields{message}; fields.next();) {
    if (std::cmp_equal(fields.number(), numbers.begin()[step]) &&
        has_field(fields.content(), numbers, test, step + 1))
      return true;
  }
  return false;
}

enum class MessageKind : std::uint8_t { unknown, model, value };

// Protobuf files have no magic number, so this goes by the outermost fields. Field 2 of a tensor,
// a sequence, an optional or a map is its element type, where a model's is the producer's name.
inline MessageKind guess_message_kind(const InputFile& file) {
  using namespace tenon_onnx;
  bool has_type = false;
  bool has_graph = false;
  Index whole_bytes = 0;
  for (WireFields fields{file}; fields.next(); whole_bytes = fields.end()) {
    has_type =
        has_type || (fields.number() == TensorProto::kDataTypeFieldNumber && fields.is_integer());
    has_graph =
        has_graph || (fields.number() == ModelProto::kGraphFieldNumber && !fields.is_integer());
  }
  if (whole_bytes != file.size()) return MessageKind::unknown;
  return has_type ? MessageKind::value : has_graph ? MessageKind::model : MessageKind::unknown;
}

inline bool is_nested_deeper(const InputFile& node, int levels) {
  using namespace tenon_onnx;
  return has_field(node, {NodeProto::kAttributeFieldNumber, AttributeProto::kGFieldNumber},
                   [&](const InputFile& graph) {
                     return levels == 0 || has_field(graph, {GraphProto::kNodeFieldNumber},
                                                     [&](const InputFile& inner) {
                                                       return is_nested_deeper(inner, levels - 1);
                                                     });
                   });
}

inline std::string nested_too_deeply(int limit) {
  return text("subgraphs and functions are nested more than ", limit, " deep, which is ",
              options::nesting_limit.key);
}

inline std::string explain_parse_failure(const InputFile& file, int nesting_limit) {
  using namespace tenon_onnx;
  const std::string_view kind = guess_file_kind(file.start(4096));
  if (!kind.empty()) return std::string{kind};
  WireFields fields{file};
  Index whole_fields = 0;
  while (fields.next()) ++whole_fields;
  if (fields.end() > file.size() && whole_fields > 0) {
    return text("it is truncated, as by a download that was cut off: it has ", file.size(),
                " bytes of at least ", fields.end());
  }
  const auto is_deep = [&](const InputFile& node) { return is_nested_deeper(node, nesting_limit); };
  if (has_field(file, {ModelProto::kGraphFieldNumber, GraphProto::kNodeFieldNumber}, is_deep) ||
      has_field(file, {ModelProto::kFunctionsFieldNumber, FunctionProto::kNodeFieldNumber},
                is_deep))
    return "its " + nested_too_deeply(nesting_limit);
  return "it is damaged, or in another format";
}

inline void parse_file(const InputFile& file, std::string_view expected,
                       google::protobuf::MessageLite& message, int nesting_limit) {
  // Each subgraph adds three messages (node, attribute, graph), and has types and tensors inside.
  const int message_depth = 3 * nesting_limit + 16;
  if (file.size() > INT32_MAX) {
    const std::string_view kind = guess_file_kind(file.start(4096));
    fail("expected ", expected, " under protobuf's limit of 2 GB, found ", file.size(), " bytes",
         kind.empty() ? "" : "; ", kind);
  }
  FileStream pieces{file};
  google::protobuf::io::CopyingInputStreamAdaptor stream{&pieces, 1 << 16};
  google::protobuf::io::CodedInputStream coded{&stream};
  coded.SetRecursionLimit(message_depth);
  if (file.size() == 0 || !message.ParseFromCodedStream(&coded) || !coded.ConsumedEntireMessage())
    fail("expected ", expected, ", but ", explain_parse_failure(file, nesting_limit));
}

}  // namespace tenon::detail
