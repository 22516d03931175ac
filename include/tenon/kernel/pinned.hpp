// Options fixed at compile time.
#pragma once

#include <tenon/core/config_options.hpp>

namespace tenon {

// Fixes one option to a value at compile time, as a member of `Pinned`.
template <const auto& Option, typename std::remove_cvref_t<decltype(Option)>::Type Value>
struct Pin {};

namespace detail {

template <const auto& Option>
struct OptionTag {};

struct PinnedValue {
  const OptionInfo* option;
  void (*apply)(ConfigOptions&);
};

template <class OnePin>
struct PinTraits;

template <const auto& Option, auto Value>
struct PinTraits<Pin<Option, Value>> {
  static constexpr PinnedValue erased{&Option,
                                      [](ConfigOptions& config) { config.set(Option, Value); }};

  template <const auto& Other, auto OtherValue>
  static constexpr bool excludes() {
    if constexpr (std::same_as<OptionTag<Option>, OptionTag<Other>>) {
      return Value != OtherValue;
    } else {
      return false;
    }
  }
};

}  // namespace detail

// For an operator's `options` member: the user-declared options that its kernels read. An engine
// then lists them and accepts their keys as text.
template <class... Ts>
constexpr std::array<const OptionInfo*, sizeof...(Ts)> uses(const Option<Ts>&... options) {
  return {&options...};
}

// The options that an engine fixes at compile time. A kernel that takes this as its last template
// parameter, and picks its variant with `select`, compiles only the variants that can be chosen.
template <class... Pins>
struct Pinned {
  // Whether the engine can ever see this value of the option.
  template <const auto& Option, auto Value>
  static constexpr bool allows =
      !(detail::PinTraits<Pins>::template excludes<Option, Value>() || ...);

  // Calls `choose` with the value of an enumeration or flag option as a `std::integral_constant`.
  // It is instantiated only for the values that the pins allow.
  template <const auto& Option, class Choose>
  static void select(const ConfigOptions& config, const Choose& choose) {
    using T = typename std::remove_cvref_t<decltype(Option)>::Type;
    static_assert(std::is_enum_v<T> || std::same_as<T, bool>, "only a choice or a flag selects");
    constexpr std::size_t count = std::is_enum_v<T> ? Option.choices.size() : 2;
    const auto offer = [&]<T Value>(std::integral_constant<T, Value> value) {
      if constexpr (allows<Option, Value>) {
        if (config[Option] == Value) choose(value);
      }
    };
    [&]<std::size_t... Values>(std::index_sequence<Values...>) {
      (offer(std::integral_constant<T, static_cast<T>(Values)>{}), ...);
    }(std::make_index_sequence<count>{});
  }
};

}  // namespace tenon
