// The constexpr tables in a generated header. Headers that users have stored depend on these names.
#pragma once

#include <algorithm>
#include <bit>
#include <tenon/kernel/attributes.hpp>
#include <tenon/kernel/pinned.hpp>

namespace tenon::codegen {

// An element type and a fixed shape.
struct TensorType {
  DataType type;
  Ints dims;
};

// A constant list of integers.
template <Index... Values>
inline constexpr std::array<Index, sizeof...(Values)> ints{Values...};

// The `TensorType` with elements T and these dimensions.
template <ValueType T, Index... Dims>
inline constexpr TensorType tensor{type_of<T>, ints<Dims...>};

// Where an operand is stored: in a port, the weights, the arena, or the buffer of a band.
enum class Place : std::uint8_t { port, weights, arena, band };

// A value of the model. `where` is the number of its port, an offset in bytes, or the stage
// of a chain that computes it a band at a time.
struct Operand {
  Place place;
  Index where;
  const TensorType& tensor;
  Index skip = 0;  // bytes from the start of a port
  Ints strides{};  // none if the elements are dense
};

// An input, an output or a carried state of the model. Its address may change from run to run.
struct Port {
  enum Role : std::uint8_t { input, output, state, next_state };

  Role role;
  const char* name;
  const TensorType& tensor;
  // An input's default, a state's initial value, or the value that an output copies if no node
  // writes it.
  const Operand* source = nullptr;
};

// A node's attribute. Tensors, lists of floats and long lists of integers are stored with the
// weights.
struct Literal {
  struct Stored {
    AttributeType type;
    const Operand* values;
  };

  std::string_view name;
  std::variant<Index, float, std::string_view, Ints, std::span<const std::string_view>, Stored,
               TypeValue>
      value;
};

// The part of the arena that a node or a chain uses as scratch.
struct ScratchSpace {
  Index offset = 0;
  Index bytes = 0;
};

// A string literal as a template argument.
template <std::size_t Size>
struct Word {
  consteval Word(const char (&literal)[Size]) { std::copy_n(literal, Size, letters); }
  constexpr std::string_view view() const { return {letters, Size - 1}; }

  char letters[Size]{};
};

// An option as `--set` takes it. In `Pinned`, it pins a choice or a flag.
template <Word Key, Word Text>
struct Setting {
  static constexpr std::pair<std::string_view, std::string_view> pair{Key.view(), Text.view()};
};

}  // namespace tenon::codegen

template <tenon::codegen::Word Key, tenon::codegen::Word Text>
struct tenon::detail::PinTraits<tenon::codegen::Setting<Key, Text>> {
  template <const auto& Option, auto Value>
  static constexpr bool excludes() {
    if constexpr (std::is_enum_v<decltype(Value)>) {
      return Option.key == Key.view() && Option.choices[static_cast<int>(Value)] != Text.view();
    } else if constexpr (std::same_as<decltype(Value), bool>) {
      return Option.key == Key.view() && Value != (Text.view() == "1");
    } else {
      return false;
    }
  }
};
