// A node's named constants.
#pragma once

#include <concepts>
#include <memory>
#include <tenon/core/tensor.hpp>
#include <variant>
#include <vector>

namespace tenon {

class Graph;

// A view of an attribute that is a list of floats.
using Floats = std::span<const float>;
// A view of an attribute that is a list of strings.
using Strings = std::span<const std::string>;

// The value of an attribute that holds a whole type (ONNX's TypeProto). Most operators name a type
// with an integer attribute instead.
struct TypeValue {
  DataType type;
};

// The kinds of attribute, in the order of the alternatives of `Attribute::Value`.
enum class AttributeType : std::uint8_t {
  integer,
  real,
  string,
  tensor,
  integers,
  reals,
  strings,
  graph,
  type
};

// Appends the kind as a message names it, such as "a list of floats".
inline void append_text(std::string& out, AttributeType type) {
  constexpr std::array<std::string_view, 9> names{
      "an integer",       "a float",           "a string", "a tensor", "a list of integers",
      "a list of floats", "a list of strings", "a graph",  "a type"};
  out += names[static_cast<int>(type)];
}

namespace detail {

// The attribute type that is read as T.
template <class T>
constexpr AttributeType attribute_type_of() {
  using enum AttributeType;
  if constexpr (std::same_as<T, Index> || std::same_as<T, bool>)
    return integer;
  else if constexpr (std::same_as<T, float>)
    return real;
  else if constexpr (std::same_as<T, std::string_view>)
    return string;
  else if constexpr (std::same_as<T, Tensor>)
    return tensor;
  else if constexpr (std::same_as<T, Ints>)
    return integers;
  else if constexpr (std::same_as<T, Floats>)
    return reals;
  else if constexpr (std::same_as<T, Strings>)
    return strings;
  else if constexpr (std::same_as<T, TypeValue>)
    return type;
  else {
    static_assert(std::same_as<T, Graph>,
                  "an attribute is an Index, bool, float, std::string_view, Tensor, Ints, Floats, "
                  "Strings, TypeValue or Graph");
    return graph;
  }
}

}  // namespace detail

// A named constant of a node.
struct Attribute {
  using Value =
      std::variant<Index, float, std::string, Tensor, std::vector<Index>, std::vector<float>,
                   std::vector<std::string>, std::shared_ptr<const Graph>, TypeValue>;

  Attribute(std::string name, Value value) : name{std::move(name)}, value{std::move(value)} {}
  // Builds the value in place: GCC 16 wrongly warns that a temporary `Value` that holds an integer
  // is uninitialised.
  Attribute(std::string name, std::signed_integral auto number)
      : name{std::move(name)}, value{Index{number}} {}
  // Allows a list to be written as in {"pads", {1, 1}}.
  Attribute(std::string name, std::initializer_list<Index> values)
      : name{std::move(name)}, value{std::vector<Index>{values}} {}
  // Stores an element type as its ONNX number, as in {"to", type_of<float>}.
  Attribute(std::string name, DataType type)
      : name{std::move(name)}, value{static_cast<Index>(type.element)} {}

  AttributeType type() const { return static_cast<AttributeType>(value.index()); }

  std::string name;
  Value value;
};

// The attributes of a node.
using Attributes = std::vector<Attribute>;

// The attribute with this name, or null.
inline const Attribute* find_attribute(const Attributes& attributes, std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

// The attribute's value, or `fallback` if it is absent. Lists and strings are views.
template <class T>
T read_attribute(const Attributes& attributes, std::string_view name, T fallback = {}) {
  constexpr AttributeType type = detail::attribute_type_of<T>();
  const Attribute* found = find_attribute(attributes, name);
  if (found == nullptr) return fallback;
  if (const auto* value = std::get_if<static_cast<int>(type)>(&found->value)) return T(*value);
  fail("attribute ", Quoted{name}, " must be ", type, ", found ", found->type());
}

}  // namespace tenon
