// An engine is a list of operators, checked and turned into a kernel table by the compiler.
#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/kernel/operator_table.hpp>

namespace tenon {
namespace detail {

template <class... Items>
inline constexpr std::array<Coverage, sizeof...(Items)> coverages{coverage_of<Items>()...};

constexpr int first_conflict(std::span<const Coverage> all, std::size_t position) {
  const Coverage& ours = all[position];
  for (std::size_t i = 0; i < position; ++i) {
    if (all[i].schema.name.size() != ours.schema.name.size()) continue;
    if (all[i].replaces == ours.replaces && overlap(all[i], ours)) return static_cast<int>(i);
  }
  return -1;
}

// One constant expression per operator keeps each within the compiler's step limit.
template <std::size_t Position, class... Items>
constexpr void refuse_conflict() {
  constexpr int other = first_conflict(coverages<Items...>, Position);
  if constexpr (other >= 0) {
    using First = typename TypeAt<other, Items...>::Op;
    using Second = typename TypeAt<Position, Items...>::Op;
    // To override an operator on purpose, list yours as `Replace<Yours>`.
    static_assert(sizeof(error::kernels_overlap_in_version_and_types<First, Second>));
  }
}

template <class... Items>
constexpr bool has_no_conflicts(Flat<Items...> /*list*/) {
  []<std::size_t... Positions>(std::index_sequence<Positions...>) {
    [[maybe_unused]] const int checks[]{0, (refuse_conflict<Positions, Items...>(), 0)...};
  }(std::index_sequence_for<Items...>{});
  return true;
}

template <class Pins, class List>
inline constexpr int entries_of = 0;

template <class Pins, class... Items>
inline constexpr std::array<const OperatorEntry*, sizeof...(Items)>
    entries_of<Pins, Flat<Items...>>{&entry_of<Items, Pins>...};

template <class Pins>
inline constexpr int pins_of = 0;

template <class... Pins>
inline constexpr std::array<PinnedValue, sizeof...(Pins)> pins_of<Pinned<Pins...>>{
    PinTraits<Pins>::erased...};

template <class Pins, class... Ops>
KernelTable::Entries entries() {
  return entries_of<Pins, Flattened<Ops...>>;
}

}  // namespace detail

inline namespace TENON_ABI {

// An `Engine` with some options fixed at compile time. `Pins` is a `Pinned` list.
template <class Pins, class... Ops>
struct PinnedEngine;

// A list of operators, with some options fixed at compile time. Make one with `Engine::pin`.
template <class... Pins, class... Ops>
struct PinnedEngine<Pinned<Pins...>, Ops...> {
  static_assert(detail::has_no_conflicts(detail::Flattened<Ops...>{}));

  // The same engine with an option fixed, and so without the variants for its other values.
  template <const auto& Option, auto Value>
  using pin = PinnedEngine<Pinned<Pins..., Pin<Option, Value>>, Ops...>;

  // The same engine with only the kernels whose bound types are all among `Ts`.
  template <ValueType... Ts>
  using only = PinnedEngine<Pinned<Pins...>, Only<OperatorList<Ops...>, Ts...>>;

  // The same engine with more operators.
  template <class... More>
  using with = PinnedEngine<Pinned<Pins...>, Ops..., More...>;

  // The engine's kernels, in the form that a `Session` takes.
  static KernelTable table() {
    return {{detail::entries<Pinned<Pins...>, Ops...>()},
            detail::pins_of<Pinned<Pins...>>,
            {TENON_BUILT_ISAS}};
  }
};

// A list of operators, whose kernels are all that a session built from it can run. Each of `Ops` is
// an operator, an `OperatorList`, or an `Only`, `AtOpset` or `Replace` of one.
template <class... Ops>
using Engine = PinnedEngine<Pinned<>, Ops...>;

}  // namespace TENON_ABI
}  // namespace tenon
