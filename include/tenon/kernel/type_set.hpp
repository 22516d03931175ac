// Sets of types, as bit masks that work alike at compile time and at load.
#pragma once

#include <array>
#include <bit>
#include <tenon/core/data_type.hpp>

namespace tenon {

struct TypeSet {
  static constexpr int containers = 8;

  // One mask of element types per container. Public, so that a set can be a template argument.
  std::array<std::uint32_t, containers> masks{};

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

template <ValueType... Ts>
inline constexpr TypeSet types = (TypeSet{} | ... | TypeSet{}.with(type_of<Ts>));

template <ElementType... Elements>
inline constexpr TypeSet element_types = (TypeSet{} | ... | TypeSet{}.with(Elements));

inline constexpr TypeSet float_types = types<float, double, Float16, BFloat16>;
inline constexpr TypeSet signed_types =
    types<std::int8_t, std::int16_t, std::int32_t, std::int64_t>;
inline constexpr TypeSet unsigned_types =
    types<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
inline constexpr TypeSet integer_types = signed_types | unsigned_types;
inline constexpr TypeSet numeric_types = float_types | integer_types;
inline constexpr TypeSet index_types = types<std::int32_t, std::int64_t>;

// The floats that C++ can compute with.
inline constexpr TypeSet native_float_types = types<float, double>;

inline constexpr TypeSet float8_types =
    element_types<ElementType::float8e4m3fn, ElementType::float8e4m3fnuz, ElementType::float8e5m2,
                  ElementType::float8e5m2fnuz, ElementType::float8e8m0>;
inline constexpr TypeSet packed_float_types =
    element_types<ElementType::float4e2m1, ElementType::float6e2m3, ElementType::float6e3m2>;
inline constexpr TypeSet packed_types =
    packed_float_types |
    element_types<ElementType::uint4, ElementType::int4, ElementType::uint2, ElementType::int2>;
inline constexpr TypeSet complex_types =
    element_types<ElementType::complex64, ElementType::complex128>;

// Tensors whose elements each have an address of their own.
inline constexpr TypeSet addressable_types =
    numeric_types | float8_types | complex_types | types<bool, std::string>;
inline constexpr TypeSet tensor_types = addressable_types | packed_types;
inline constexpr TypeSet map_types = [] {
  TypeSet maps;
  for (const Container kind : {Container::int_map, Container::string_map,
                               Container::int_map_sequence, Container::string_map_sequence})
    maps = maps | types<float, double, Index, std::string>.inside(kind);
  return maps;
}();
inline constexpr TypeSet all_types =
    tensor_types | map_types | tensor_types.inside(Container::sequence) |
    tensor_types.inside(Container::optional) | tensor_types.inside(Container::optional_sequence);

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
