// Sets of types, as bit masks that work alike at compile time and at load.
#pragma once

#include <array>
#include <bit>
#include <tenon/core/data_type.hpp>

namespace tenon {

// A set of `DataType`s. Sets combine with `|`, `&` and `-`.
struct TypeSet {
  static constexpr int containers = 8;

  // One mask of element types per container. Public, so that a set can be a template argument.
  std::array<std::uint32_t, containers> masks{};

  // This set with one more type.
  constexpr TypeSet with(DataType type) const {
    TypeSet result = *this;
    result.masks[static_cast<int>(type.container)] |= bit(type);
    return result;
  }

  constexpr bool contains(DataType type) const {
    return (masks[static_cast<int>(type.container)] & bit(type)) != 0;
  }

  // How many members come before `type`, in the order of `operator[]`.
  constexpr int position(DataType type) const {
    const int container = static_cast<int>(type.container);
    int before = std::popcount(masks[container] & (bit(type) - 1));
    for (int i = 0; i < container; ++i) before += std::popcount(masks[i]);
    return before;
  }

  constexpr int size() const {
    int count = 0;
    for (const std::uint32_t mask : masks) count += std::popcount(mask);
    return count;
  }

  constexpr bool empty() const { return *this == TypeSet{}; }

  // The member at a position, ordered by container and then by element type.
  constexpr DataType operator[](int position) const {
    for (int container = 0; container < containers; ++container) {
      for (std::uint32_t rest = masks[container]; rest != 0; rest &= rest - 1) {
        if (position-- > 0) continue;
        return {static_cast<ElementType>(std::countr_zero(rest)),
                static_cast<Container>(container)};
      }
    }
    return {};
  }

  // The same tensor types, each inside a container.
  constexpr TypeSet inside(Container container) const {
    TypeSet result;
    result.masks[static_cast<int>(container)] = masks[0];
    return result;
  }

  friend constexpr TypeSet operator|(TypeSet a, const TypeSet& b) {
    for (int i = 0; i < containers; ++i) a.masks[i] |= b.masks[i];
    return a;
  }
  friend constexpr TypeSet operator&(TypeSet a, const TypeSet& b) {
    for (int i = 0; i < containers; ++i) a.masks[i] &= b.masks[i];
    return a;
  }
  friend constexpr TypeSet operator-(TypeSet a, const TypeSet& b) {
    for (int i = 0; i < containers; ++i) a.masks[i] &= ~b.masks[i];
    return a;
  }
  friend constexpr bool operator==(const TypeSet&, const TypeSet&) = default;

 private:
  static constexpr std::uint32_t bit(DataType type) { return 1U << static_cast<int>(type.element); }
};

// The set of these C++ types, as in `types<float, double>`.
template <ValueType... Ts>
inline constexpr TypeSet types = (TypeSet{} | ... | TypeSet{}.with(type_of<Ts>));

// The set of tensors of these element types, for types that C++ lacks.
template <ElementType... Elements>
inline constexpr TypeSet element_types = (TypeSet{} | ... | TypeSet{}.with(Elements));

// The floats of 16 bits or more.
inline constexpr TypeSet float_types = types<float, double, Float16, BFloat16>;
// The signed integers of 8 to 64 bits.
inline constexpr TypeSet signed_types =
    types<std::int8_t, std::int16_t, std::int32_t, std::int64_t>;
// The unsigned integers of 8 to 64 bits.
inline constexpr TypeSet unsigned_types =
    types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
// The signed and unsigned integers of 8 to 64 bits.
inline constexpr TypeSet integer_types = signed_types | unsigned_types;
// `float_types` and `integer_types`.
inline constexpr TypeSet numeric_types = float_types | integer_types;
// The types that ONNX allows for indices.
inline constexpr TypeSet index_types = types<std::int32_t, std::int64_t>;

// The floats that C++ can compute with.
inline constexpr TypeSet native_float_types = types<float, double>;

// The 8-bit floats.
inline constexpr TypeSet float8_types =
    element_types<ElementType::float8e4m3fn, ElementType::float8e4m3fnuz, ElementType::float8e5m2,
                  ElementType::float8e5m2fnuz, ElementType::float8e8m0>;
// The floats that are narrower than a byte.
inline constexpr TypeSet packed_float_types =
    element_types<ElementType::float4e2m1, ElementType::float6e2m3, ElementType::float6e3m2>;
// The floats and integers that are narrower than a byte.
inline constexpr TypeSet packed_types =
    packed_float_types |
    element_types<ElementType::uint4, ElementType::int4, ElementType::uint2, ElementType::int2>;
// The two complex types.
inline constexpr TypeSet complex_types =
    element_types<ElementType::complex64, ElementType::complex128>;

// Tensors whose elements each have an address of their own.
inline constexpr TypeSet addressable_types =
    numeric_types | float8_types | complex_types | types<bool, std::string>;
// Tensors of every element type.
inline constexpr TypeSet tensor_types = addressable_types | packed_types;
// Maps, and sequences of maps.
inline constexpr TypeSet map_types = [] {
  TypeSet maps;
  for (const Container kind : {Container::int_map, Container::string_map,
                               Container::int_map_sequence, Container::string_map_sequence})
    maps = maps | types<float, double, Index, std::string>.inside(kind);
  return maps;
}();
// Every type of value: tensors, sequences, optionals and maps.
inline constexpr TypeSet all_types =
    tensor_types | map_types | tensor_types.inside(Container::sequence) |
    tensor_types.inside(Container::optional) | tensor_types.inside(Container::optional_sequence);

// Appends the set as a message shows it, with short names for whole groups of types.
inline void append_text(std::string& out, const TypeSet& set) {
  std::string list;
  TypeSet rest = set;
  for (const auto& [whole, name] :
       {std::pair{all_types, "any value"}, std::pair{tensor_types, "any tensor"},
        std::pair{addressable_types, "any unpacked tensor"},
        std::pair{tensor_types.inside(Container::sequence), "any sequence"},
        std::pair{tensor_types.inside(Container::optional) |
                      tensor_types.inside(Container::optional_sequence),
                  "any optional"},
        std::pair{tensor_types - complex_types - types<std::string>, "any real number"},
        std::pair{integer_types, "8- to 64-bit integers"}}) {
    if ((rest & whole) != whole) continue;
    append_item(list, name);
    rest = rest - whole;
  }
  for (int i = 0; i < rest.size(); ++i) append_item(list, text(rest[i]));
  out += text("{", list, "}");
}

}  // namespace tenon
