// Sequences and optionals to and from the messages in onnx_data.proto.
#pragma once

#include <tenon/io/onnx_tensors.ipp>

namespace tenon::detail {

inline constexpr int holds_tensors = 1;
inline constexpr int holds_sequences = 3;

inline Tensor value_from(tenon_onnx::TensorProto& proto, ElementType /*element*/,
                         Container /*container*/) {
  return tensor_from(proto, ExternalFiles{});
}

inline Tensor value_from(tenon_onnx::SequenceProto& proto, ElementType element,
                         Container /*container*/) {
  std::vector<Tensor> items;
  for (auto& item : *proto.mutable_tensor_values())
    items.push_back(tensor_from(item, ExternalFiles{}));
  return Tensor::container({element, Container::sequence}, std::move(items));
}

inline Tensor value_from(tenon_onnx::OptionalProto& proto, ElementType element,
                         Container container) {
  std::vector<Tensor> items;
  if (proto.has_tensor_value())
    items.push_back(tensor_from(*proto.mutable_tensor_value(), ExternalFiles{}));
  if (proto.has_sequence_value())
    items.push_back(value_from(*proto.mutable_sequence_value(), element, container));
  return Tensor::container({element, container}, std::move(items));
}

inline void write_value(const Tensor& value, const std::string& name,
                        tenon_onnx::TensorProto& proto) {
  write_tensor(value, name, proto);
}

inline void write_value(const Tensor& value, const std::string& name,
                        tenon_onnx::SequenceProto& proto) {
  proto.set_name(name);
  proto.set_elem_type(holds_tensors);
  for (const Tensor& item : value.items()) write_tensor(item, "", *proto.add_tensor_values());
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

}  // namespace tenon::detail
