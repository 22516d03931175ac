// The types that values can have, and the C++ type that stands for each.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tenon/core/error.hpp>
#include <tenon/core/float16.hpp>

namespace tenon {

// Numbered as in ONNX's TensorProto.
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
};

enum class Container : std::uint8_t { tensor, sequence, optional, optional_sequence };

namespace detail {

struct ElementFacts {
  std::string_view name;
  int bits;
};

inline constexpr std::array<ElementFacts, 27> element_facts{{
    {"undefined", 0},      {"float32", 32},   {"uint8", 8},
    {"int8", 8},           {"uint16", 16},    {"int16", 16},
    {"int32", 32},         {"int64", 64},     {"string", 8 * sizeof(std::string)},
    {"bool", 8},           {"float16", 16},   {"float64", 64},
    {"uint32", 32},        {"uint64", 64},    {"complex64", 64},
    {"complex128", 128},   {"bfloat16", 16},  {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8}, {"float8e5m2", 8}, {"float8e5m2fnuz", 8},
    {"uint4", 4},          {"int4", 4},       {"float4e2m1", 4},
    {"float8e8m0", 8},     {"uint2", 2},      {"int2", 2},
}};

}  // namespace detail

struct DataType {
  ElementType element = ElementType::undefined;
  Container container = Container::tensor;

  constexpr DataType() = default;
  constexpr DataType(ElementType element, Container container = Container::tensor)
      : element{element}, container{container} {}

  constexpr bool defined() const { return element != ElementType::undefined; }
  constexpr bool is_tensor() const { return container == Container::tensor; }
  // Whether a value is just bytes. Strings and containers are C++ objects.
  constexpr bool is_plain() const { return is_tensor() && element != ElementType::string; }
  constexpr int bits() const { return detail::element_facts[static_cast<int>(element)].bits; }

  // Types narrower than a byte are packed, first element in the low bits.
  Index bytes(Index count) const {
    return bits() < 8 ? divide_up(count, 8 / bits()) : checked_multiply(count, bits() / 8);
  }

  friend constexpr bool operator==(DataType, DataType) = default;
};

inline void append_text(std::string& out, DataType type) {
  const std::string_view name = detail::element_facts[static_cast<int>(type.element)].name;
  switch (type.container) {
    case Container::tensor: out += name; break;
    case Container::sequence: out += text("sequence(", name, ")"); break;
    case Container::optional: out += text("optional(", name, ")"); break;
    case Container::optional_sequence: out += text("optional(sequence(", name, "))"); break;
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

// Stand for containers. A kernel sees one as a scalar whose element is a `std::vector<Tensor>`:
// a sequence's items, or an optional's one item or none.
template <class T>
struct Sequence {};
template <class T>
struct Optional {};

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
inline constexpr DataType data_type_of<Sequence<T>>{data_type_of<T>.element, Container::sequence};

template <class T>
inline constexpr DataType data_type_of<Optional<T>>{
    data_type_of<T>.element,
    data_type_of<T>.is_tensor() ? Container::optional : Container::optional_sequence};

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

template <class Element, Container In>
using Contained = std::conditional_t<
    In == Container::tensor, Element,
    std::conditional_t<
        In == Container::sequence, Sequence<Element>,
        Optional<std::conditional_t<In == Container::optional, Element, Sequence<Element>>>>>;

// Two parameters, since GCC 12 mishandles a `DataType` as one.
template <ElementType Element, Container In>
using CppType = Contained<typename CppElement<Element>::type, In>;

}  // namespace detail

template <class T>
concept ValueType = detail::data_type_of<std::remove_const_t<T>>.defined();

template <ValueType T>
inline constexpr DataType type_of = detail::data_type_of<std::remove_const_t<T>>;

}  // namespace tenon
