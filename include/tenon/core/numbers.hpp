// Single elements of a type that is known only at run time. This is for settings, small tensors and
// rare types, where a kernel for each type would cost more to build than it would save.
#pragma once

#include <tenon/core/convert.hpp>
#include <tenon/core/small_floats.hpp>
#include <tenon/core/tensor.hpp>

namespace tenon {

// If `type` is a C++ arithmetic type or a 16-bit float, calls `visit` with a value of that type and
// returns true. Otherwise returns false.
template <class Visit>
bool with_number_type(DataType type, const Visit& visit) {
  return [&]<class... Ts>(Ts... values) {
    return ((type == type_of<Ts> && (visit(values), true)) || ...);
  }(float{}, Index{}, double{}, std::int32_t{}, Float16{}, BFloat16{}, bool{}, std::int8_t{},
         std::int16_t{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

namespace detail {

constexpr bool is_packed_integer(DataType type) {
  return type.bits() < 6 && type != ElementType::float4e2m1;
}

}  // namespace detail

// Reads the raw bits of element `i` of a packed array, whose elements have at most 8 bits. A 6-bit
// element may lie across two bytes.
inline unsigned read_code(const void* data, int bits, Index i) {
  const std::uint8_t* bytes = static_cast<const std::uint8_t*>(data) + i * bits / 8;
  const auto shift = static_cast<int>(i * bits % 8);
  const unsigned both = bytes[0] | (shift + bits > 8 ? bytes[1] << 8 : 0);
  return both >> shift & ((1U << bits) - 1);
}

// Writes the raw bits of element `i` of a packed array. Elements must be written in order, since
// writing the first one in a byte clears the rest of that byte, padding included.
inline void write_code(void* data, int bits, Index i, unsigned code) {
  std::uint8_t* bytes = static_cast<std::uint8_t*>(data) + i * bits / 8;
  const auto shift = static_cast<int>(i * bits % 8);
  const unsigned placed = (code & ((1U << bits) - 1)) << shift;
  bytes[0] = (shift == 0 ? 0 : bytes[0]) | placed;
  if (shift + bits > 8) bytes[1] = placed >> 8;
}

// Reads element `i` as a double. The type must be neither string nor complex.
[[gnu::noinline]] inline double read_number(DataType type, const void* data, Index i) {
  double value = 0;
  if (with_number_type(
          type, [&]<class T>(T) { value = ConvertTo<double>{}(static_cast<const T*>(data)[i]); }))
    return value;
  const unsigned code = read_code(data, type.bits(), i);
  if (type == ElementType::float8e8m0) return detail::decode_power_of_two(code);
  if (!detail::is_packed_integer(type)) return detail::SmallFloat::of(type.element).decode(code);
  const bool is_signed = type == ElementType::int4 || type == ElementType::int2;
  const int range = 1 << type.bits();
  return static_cast<int>(code) - (is_signed && 2 * static_cast<int>(code) >= range ? range : 0);
}

// Reads element `i` as an integer. Unlike `read_number`, it is exact for 64-bit integers.
inline Index read_integer(DataType type, const void* data, Index i) {
  if (type == type_of<Index> || type == type_of<std::uint64_t>)
    return static_cast<const Index*>(data)[i];
  return ConvertTo<Index>{}(read_number(type, data, i));
}

// Writes `value` to element `i`, converting it as ONNX's Cast does.
[[gnu::noinline]] inline void write_number(DataType type, void* data, Index i, double value,
                                           Narrowing narrowing = {}) {
  if (with_number_type(type, [&]<class T>(T) { static_cast<T*>(data)[i] = ConvertTo<T>{}(value); }))
    return;
  write_code(data, type.bits(), i,
             detail::is_packed_integer(type) ? static_cast<unsigned>(ConvertTo<Index>{}(value))
             : type == ElementType::float8e8m0
                 ? detail::encode_power_of_two(value, narrowing)
                 : detail::SmallFloat::of(type.element).encode(value, narrowing.saturates));
}

// The value after a round trip through `type`, converted as by ONNX's Cast.
inline double rounded_to(DataType type, double value) {
  alignas(8) std::array<std::byte, 8> element{};
  write_number(type, element.data(), 0, value);
  return read_number(type, element.data(), 0);
}

namespace detail {

inline bool holds_numbers(DataType type) {
  return type.defined() && type.is_plain() && type != ElementType::complex64 &&
         type != ElementType::complex128;
}

}  // namespace detail

// A copy of a tensor of real numbers, converted to `type` through double. A tensor that already has
// the type is returned as it is.
inline Tensor converted(const Tensor& tensor, DataType type) {
  if (tensor.type() == type) return tensor;
  if (!detail::holds_numbers(tensor.type()) || !detail::holds_numbers(type))
    fail("cannot convert ", tensor, " to ", type);
  Tensor result{type, tensor.shape()};
  for (Index i = 0; i < tensor.size(); ++i)
    write_number(type, result.mutable_data(), i, read_number(tensor.type(), tensor.data(), i));
  return result;
}

}  // namespace tenon
