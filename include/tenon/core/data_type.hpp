// The types that values can have, and the C++ type that stands for each.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tenon/core/error.hpp>
#include <tenon/core/float16.hpp>
#include <tuple>

namespace tenon {

// The type of a tensor's elements, numbered as in ONNX's TensorProto.
enum class ElementType : std::uint8_t {
  undefined,
  float32,
  uint8,
  int8,
  uint16,
  int16,
  int32,
  int64,
  string,
  boolean,
  float16,
  float64,
  uint32,
  uint64,
  complex64,
  complex128,
  bfloat16,
  float8e4m3fn,
  float8e4m3fnuz,
  float8e5m2,
  float8e5m2fnuz,
  uint4,
  int4,
  float4e2m1,
  float8e8m0,
  uint2,
  int2,
  float6e2m3,
  float6e3m2,
};

// What kind of value holds the elements. Maps have int64 or string keys.
enum class Container : std::uint8_t {
  tensor,
  sequence,
  optional,
  optional_sequence,
  int_map,
  string_map,
  int_map_sequence,
  string_map_sequence
};

namespace detail {

struct ElementFacts {
  std::string_view name;
  int bits;
};

inline constexpr std::array<ElementFacts, 29> element_facts{{
    {"undefined", 0},      {"float32", 32},   {"uint8", 8},
    {"int8", 8},           {"uint16", 16},    {"int16", 16},
    {"int32", 32},         {"int64", 64},     {"string", 8 * sizeof(std::string)},
    {"bool", 8},           {"float16", 16},   {"float64", 64},
    {"uint32", 32},        {"uint64", 64},    {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16},  {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
    {"uint4", 4},          {"int4", 4},       {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},      {"int2", 2},
    {"float6e2m3", 6},     {"float6e3m2", 6},
}};

}  // namespace detail

// The type of a value: an element type and a container. The default one is undefined.
struct DataType {
  ElementType element = ElementType::undefined;
  Container container = Container::tensor;

  constexpr DataType() = default;
  constexpr DataType(ElementType element, Container container = Container::tensor)
      : element{element}, container{container} {}

  constexpr bool defined() const { return element != ElementType::undefined; }
  constexpr bool is_tensor() const { return container == Container::tensor; }
  constexpr bool is_optional() const {
    return container == Container::optional || container == Container::optional_sequence;
  }
  constexpr bool is_map() const {
    return container == Container::int_map || container == Container::string_map;
  }
  constexpr bool is_sequence() const { return !is_tensor() && !is_optional() && !is_map(); }
  // Whether a value is just bytes. Strings and containers are C++ objects.
  constexpr bool is_plain() const { return is_tensor() && element != ElementType::string; }
  // The size of one element in memory.
  constexpr int bits() const { return detail::element_facts[static_cast<int>(element)].bits; }

  // The type of a map's keys.
  constexpr DataType key() const {
    return container == Container::int_map ? ElementType::int64 : ElementType::string;
  }

  // What a sequence or an optional holds.
  constexpr DataType item() const {
    switch (container) {
      case Container::optional_sequence: return {element, Container::sequence};
      case Container::int_map_sequence: return {element, Container::int_map};
      case Container::string_map_sequence: return {element, Container::string_map};
      default: return element;
    }
  }

  // A sequence of this type, or an undefined type if tenon has no such sequence.
  constexpr DataType in_sequence() const {
    switch (container) {
      case Container::tensor: return {element, Container::sequence};
      case Container::int_map: return {element, Container::int_map_sequence};
      case Container::string_map: return {element, Container::string_map_sequence};
      default: return {};
    }
  }
  // An optional of this type, or an undefined type if tenon has no such optional.
  constexpr DataType in_optional() const {
    if (is_tensor()) return {element, Container::optional};
    return container == Container::sequence ? DataType{element, Container::optional_sequence}
                                            : DataType{};
  }

  // The size of `count` elements. Types narrower than a byte are packed, with the first element in
  // the low bits.
  Index bytes(Index count) const {
    if (bits() >= 8) return checked_multiply(count, bits() / 8);
    return count / 8 * bits() + divide_up(count % 8 * bits(), 8);
  }

  friend constexpr bool operator==(DataType, DataType) = default;
};

// Appends the type's name, such as "float32" or "sequence(int64)".
inline void append_text(std::string& out, DataType type) {
  const std::string_view name = detail::element_facts[static_cast<int>(type.element)].name;
  if (type.is_tensor()) {
    out += name;
  } else if (type.is_map()) {
    out += text("map(", type.key(), ", ", name, ")");
  } else {
    out += text(type.is_optional() ? "optional(" : "sequence(", type.item(), ")");
  }
}

// The element type with ONNX's number `code`.
inline ElementType element_type_from_onnx(Index code) {
  if (code <= 0 || code >= std::ssize(detail::element_facts)) {
    fail("expected an ONNX element type from 1 to ", std::ssize(detail::element_facts) - 1,
         ", found ", code);
  }
  return static_cast<ElementType>(code);
}

// Stands for an element type with no arithmetic in C++. A kernel sees its (packed) bytes.
template <ElementType Element>
struct Encoded {};

// Stands for a sequence of T. A kernel sees any container as a scalar whose element is a
// `std::vector<Tensor>`, which here holds the sequence's items.
template <class T>
struct Sequence {};
// Stands for an optional T. A kernel sees a `std::vector<Tensor>` with one item or none.
template <class T>
struct Optional {};
// Stands for a map. A kernel sees a `std::vector<Tensor>` of two lists: the keys and the values.
template <class Key, class T>
struct MapOf {};

// Stands for every type at once, in a kernel that only moves data.
struct Any {};

namespace detail {

template <class T>
inline constexpr DataType data_type_of{};

template <ElementType Element>
struct CppElement : std::type_identity<Encoded<Element>> {};

template <ElementType Element>
inline constexpr DataType data_type_of<Encoded<Element>>{Element};

template <class T>
inline constexpr DataType data_type_of<Sequence<T>> = data_type_of<T>.in_sequence();

template <class T>
inline constexpr DataType data_type_of<Optional<T>> = data_type_of<T>.in_optional();

template <class Key, class T>
inline constexpr DataType data_type_of<MapOf<Key, T>>{
    data_type_of<T>.element, std::same_as<Key, Index> ? Container::int_map : Container::string_map};

#define TENON_PAIR_TYPES(cpp, name)                               \
  template <>                                                     \
  inline constexpr DataType data_type_of<cpp>{ElementType::name}; \
  template <>                                                     \
  struct CppElement<ElementType::name> : std::type_identity<cpp> {}

TENON_PAIR_TYPES(float, float32);
TENON_PAIR_TYPES(double, float64);
TENON_PAIR_TYPES(Float16, float16);
TENON_PAIR_TYPES(BFloat16, bfloat16);
TENON_PAIR_TYPES(std::int8_t, int8);
TENON_PAIR_TYPES(std::int16_t, int16);
TENON_PAIR_TYPES(std::int32_t, int32);
TENON_PAIR_TYPES(std::int64_t, int64);
TENON_PAIR_TYPES(std::uint8_t, uint8);
TENON_PAIR_TYPES(std::uint16_t, uint16);
TENON_PAIR_TYPES(std::uint32_t, uint32);
TENON_PAIR_TYPES(std::uint64_t, uint64);
TENON_PAIR_TYPES(bool, boolean);
TENON_PAIR_TYPES(std::string, string);
#undef TENON_PAIR_TYPES

template <class T, Container In>
using Contained = std::tuple_element_t<
    static_cast<int>(In),
    std::tuple<T, Sequence<T>, Optional<T>, Optional<Sequence<T>>, MapOf<Index, T>,
               MapOf<std::string, T>, Sequence<MapOf<Index, T>>, Sequence<MapOf<std::string, T>>>>;

// Two parameters, since GCC 12 mishandles a `DataType` as one.
template <ElementType Element, Container In>
using CppType = Contained<typename CppElement<Element>::type, In>;

}  // namespace detail

// A C++ type that stands for a `DataType`, such as `float` or `Sequence<float>`.
template <class T>
concept ValueType = detail::data_type_of<std::remove_const_t<T>>.defined();

// The `DataType` that the C++ type T stands for.
template <ValueType T>
inline constexpr DataType type_of = detail::data_type_of<std::remove_const_t<T>>;

}  // namespace tenon
