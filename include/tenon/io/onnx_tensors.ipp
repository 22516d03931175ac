// Tensors to and from their protobuf messages.
#pragma once

#include <tenon_onnx.pb.h>

#include <charconv>
#include <optional>
#include <tenon/core/numbers.hpp>
#include <tenon/io/onnx_source.hpp>
#include <tenon/io/stored_bytes.hpp>

namespace tenon::detail {

template <class Dims>
Shape shape_from(const Dims& dims) {
  Shape shape;
  for (const Index dim : dims) shape.push_back(dim);
  shape.count();
  return shape;
}

inline Index parse_byte_count(const tenon_onnx::StringStringEntryProto& entry) {
  const std::string& digits = entry.value();
  Index count = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (fault != std::errc{} || end != digits.data() + digits.size() || count < 0) {
    fail("the external data's ", entry.key(), " must be a number of bytes, found ", Quoted{digits});
  }
  return count;
}

inline Tensor read_external(const tenon_onnx::TensorProto& proto, DataType type, const Shape& shape,
                            const ExternalFiles& external) {
  std::filesystem::path location;
  Index offset = 0;
  const Index bytes = type.bytes(shape.count());
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = path_from_utf8(entry.value());
    if (entry.key() == "offset") offset = parse_byte_count(entry);
    // Some exporters write a length of zero to mean that the shape gives the length.
    if (entry.key() == "length" && parse_byte_count(entry) != bytes &&
        parse_byte_count(entry) != 0) {
      fail(type, shape, " needs ", bytes, " bytes, but the external data has length ",
           Quoted{entry.value()});
    }
  }
  if (bytes == 0) return {type, shape};
  return naming_file(location, [&] {
    const std::filesystem::path inside = location.lexically_normal();
    if (inside.empty() || inside.has_root_path() || *inside.begin() == ".." ||
        names_drive_or_stream(location) || utf8_of(location).find('\0') != std::string::npos) {
      fail("external data must be named by a relative path inside the model's folder");
    }
    if (!external)
      fail(
          "the model has external data, so loading it from memory needs the data's folder, and it "
          "cannot come from a pipe");
    return map_or_read_tensor(external(inside), offset, type, shape);
  });
}

// Takes over the message's string rather than copying it.
inline Tensor adopt_raw(tenon_onnx::TensorProto& proto, DataType type, const Shape& shape) {
  const auto raw = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
  if (std::ssize(*raw) != type.bytes(shape.count())) {
    fail(type, shape, " needs ", type.bytes(shape.count()), " bytes, found ", raw->size());
  }
  normalize_bools(type, raw->data(), shape.count());
  Tensor adopted = Tensor::adopt(type, shape, raw->data(), raw);
  // A short string lies inside its object, which need not be aligned for the elements.
  if (std::ssize(*raw) < buffer_alignment) return adopted.clone();
  return adopted;
}

// Each entry of a typed field holds `width` bytes of the tensor, in its least significant bytes.
template <class Field>
Tensor read_field(const Field& field, Index width, DataType type, const Shape& shape) {
  const Index expected = type.bytes(shape.count()) / width;
  if (field.size() != expected)
    fail(type, shape, " needs ", expected, " values, found ", field.size());
  Tensor tensor{type, shape};
  auto* to = static_cast<std::byte*>(tensor.mutable_data());
  for (const auto value : field) {
    std::memcpy(to, &value, width);
    to += width;
  }
  normalize_bools(type, tensor.mutable_data(), tensor.size());
  return tensor;
}

// Unlike other packed elements, those of six bits have an entry each.
template <class Field>
Tensor read_codes(const Field& field, DataType type, const Shape& shape) {
  if (field.size() != shape.count())
    fail(type, shape, " needs ", shape.count(), " values, found ", field.size());
  Tensor tensor{type, shape};
  for (int i = 0; i < field.size(); ++i)
    write_code(tensor.mutable_data(), type.bits(), i, field[i]);
  return tensor;
}

inline Tensor tensor_from(tenon_onnx::TensorProto& proto, const ExternalFiles& external) {
  using enum ElementType;
  const DataType type = element_type_from_onnx(proto.data_type());
  const Shape shape = shape_from(proto.dims());
  if (type == string)
    return Tensor::of<std::string>(shape, {proto.string_data().begin(), proto.string_data().end()});
  if (proto.data_location() == tenon_onnx::TensorProto::EXTERNAL)
    return read_external(proto, type, shape, external);
  if (proto.has_raw_data()) return adopt_raw(proto, type, shape);
  if (type == float32 || type == complex64) return read_field(proto.float_data(), 4, type, shape);
  if (type == float64 || type == complex128) return read_field(proto.double_data(), 8, type, shape);
  if (type == int64) return read_field(proto.int64_data(), 8, type, shape);
  if (type == uint32 || type == uint64)
    return read_field(proto.uint64_data(), type.bytes(1), type, shape);
  if (type.bits() == 6) return read_codes(proto.int32_data(), type, shape);
  return read_field(proto.int32_data(), type.bytes(1), type, shape);
}

// The indices are either flat positions or one row of coordinates per value.
inline Tensor tensor_from(tenon_onnx::SparseTensorProto& proto, const ExternalFiles& external) {
  const Tensor values = tensor_from(*proto.mutable_values(), external);
  const Shape shape = shape_from(proto.dims());
  const DataType type = values.type();
  if (type.bits() < 8) fail("a sparse tensor cannot hold ", type);
  Tensor dense{type, shape};
  if (type.is_plain()) std::memset(dense.mutable_data(), 0, dense.bytes());
  if (values.size() == 0) return dense;
  const Tensor stored = tensor_from(*proto.mutable_indices(), external);
  const TensorView<const Index> indices = stored.view<Index>();
  const Shape axes = stored.shape().rank() == 1 ? Shape{dense.size()} : shape;
  if (indices.size() != values.size() * axes.rank())
    fail("indices of shape ", stored.shape(), " do not fit ", values.size(), " values");
  for (Index i = 0; i < values.size(); ++i) {
    Index position = 0;
    for (Index axis = 0; axis < axes.rank(); ++axis) {
      const Index index = indices[i * axes.rank() + axis];
      if (index < 0 || index >= axes[axis])
        fail("sparse index ", index, " is outside shape ", shape);
      position = position * axes[axis] + index;
    }
    copy_elements(type, bytes_of(values).data() + type.bytes(i),
                  static_cast<char*>(dense.mutable_data()) + type.bytes(position), 1);
  }
  return dense;
}

inline void describe_tensor(const Tensor& tensor, const std::string& name,
                            tenon_onnx::TensorProto& proto) {
  if (!tensor.type().is_tensor())
    fail("a TensorProto cannot hold ", Quoted{name}, ", which is ", tensor.type());
  proto.set_name(name);
  proto.set_data_type(static_cast<int>(tensor.type().element));
  for (const Index dim : tensor.shape()) proto.add_dims(dim);
}

inline void write_tensor(const Tensor& tensor, const std::string& name,
                         tenon_onnx::TensorProto& proto) {
  describe_tensor(tensor, name, proto);
  if (tensor.type().is_plain()) {
    proto.set_raw_data(std::string{bytes_of(tensor)});
  } else {
    for (const std::string& value : tensor.view<std::string>()) proto.add_string_data(value);
  }
}

}  // namespace tenon::detail
