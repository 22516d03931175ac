// Sequences, optionals and maps to and from the messages in onnx_data.proto.
#pragma once

#include <tenon/io/onnx_tensors.ipp>

namespace tenon::detail {

inline constexpr int holds_tensors = 1;
inline constexpr int holds_sequences = 3;
inline constexpr int holds_maps = 4;

inline Tensor value_from(tenon_onnx::TensorProto& proto, DataType /*declared*/) {
  return tensor_from(proto, ExternalFiles{});
}

inline Tensor value_from(tenon_onnx::MapProto& proto, DataType type) {
  const Tensor keys =
      type.key() == type_of<Index>
          ? Tensor::of<Index>({proto.keys_size()}, {proto.keys().begin(), proto.keys().end()})
          : Tensor::of<std::string>({proto.string_keys_size()},
                                    {proto.string_keys().begin(), proto.string_keys().end()});
  Tensor values{type.element, {proto.values().tensor_values_size()}};
  for (int i = 0; i < values.size(); ++i) {
    const Tensor one = value_from(*proto.mutable_values()->mutable_tensor_values(i), {});
    if (one.type() != values.type() || one.size() != 1)
      fail("a map's values must be single ", values.type(), ", found ", one);
    copy_elements(one.type(), one.data(),
                  static_cast<char*>(values.mutable_data()) + one.type().bytes(i), 1);
  }
  return Tensor::container(type, {keys, values});
}

inline Tensor value_from(tenon_onnx::SequenceProto& proto, DataType type) {
  std::vector<Tensor> items;
  for (auto& item : *proto.mutable_tensor_values()) items.push_back(value_from(item, type.item()));
  if (proto.map_values_size() > 0 && !type.item().is_map()) fail("expected ", type, ", found maps");
  for (auto& item : *proto.mutable_map_values()) items.push_back(value_from(item, type.item()));
  return Tensor::container(type, std::move(items));
}

inline Tensor value_from(tenon_onnx::OptionalProto& proto, DataType type) {
  std::vector<Tensor> items;
  if (proto.has_tensor_value()) items.push_back(value_from(*proto.mutable_tensor_value(), {}));
  if (proto.has_sequence_value())
    items.push_back(
        value_from(*proto.mutable_sequence_value(), {type.element, Container::sequence}));
  return Tensor::container(type, std::move(items));
}

inline void write_value(const Tensor& value, const std::string& name,
                        tenon_onnx::TensorProto& proto) {
  write_tensor(value, name, proto);
}

inline void write_value(const Tensor& value, const std::string& name, tenon_onnx::MapProto& proto) {
  const Tensor& keys = value.items()[0];
  const Tensor& values = value.items()[1];
  proto.set_name(name);
  proto.set_key_type(static_cast<int>(keys.type().element));
  proto.mutable_values()->set_elem_type(holds_tensors);
  for (Index i = 0; i < keys.size(); ++i) {
    if (keys.type() == type_of<Index>) {
      proto.add_keys(keys.view<Index>()[i]);
    } else {
      proto.add_string_keys(keys.view<std::string>()[i]);
    }
    const char* one = static_cast<const char*>(values.data()) + values.type().bytes(i);
    write_tensor(Tensor::adopt(values.type(), {}, one, nullptr), "",
                 *proto.mutable_values()->add_tensor_values());
  }
}

inline void write_value(const Tensor& value, const std::string& name,
                        tenon_onnx::SequenceProto& proto) {
  const bool of_maps = value.type().item().is_map();
  proto.set_name(name);
  proto.set_elem_type(of_maps ? holds_maps : holds_tensors);
  for (const Tensor& item : value.items()) {
    if (of_maps) {
      write_value(item, "", *proto.add_map_values());
    } else {
      write_value(item, "", *proto.add_tensor_values());
    }
  }
}

inline void write_value(const Tensor& value, const std::string& name,
                        tenon_onnx::OptionalProto& proto) {
  proto.set_name(name);
  for (const Tensor& item : value.items()) {
    proto.set_elem_type(item.type().is_tensor() ? holds_tensors : holds_sequences);
    if (item.type().is_tensor()) {
      write_value(item, "", *proto.mutable_tensor_value());
    } else {
      write_value(item, "", *proto.mutable_sequence_value());
    }
  }
}

// Calls `use(message, what it is)` with an empty message of the kind that stores the type.
template <class Use>
auto with_message_for(DataType type, const Use& use) {
  if (type.is_tensor()) return use(tenon_onnx::TensorProto{}, "an ONNX tensor");
  if (type.is_map()) return use(tenon_onnx::MapProto{}, "an ONNX map");
  if (type.is_optional()) return use(tenon_onnx::OptionalProto{}, "an ONNX optional");
  return use(tenon_onnx::SequenceProto{}, "an ONNX sequence");
}

}  // namespace tenon::detail
