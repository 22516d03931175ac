// The ways to name operators in an `Engine`.
#pragma once

#include <tenon/kernel/type_set.hpp>

namespace tenon {

// Several operators under one name, such as the revisions of one, oldest first.
template <class... Ops>
struct OperatorList {};

// The operator or list, with only the kernels whose bound types are all among `Ts`.
template <class Op, ValueType... Ts>
struct Only {};

// The operator or list takes precedence over any other kernel for the same nodes.
template <class Op>
struct Replace {};

namespace detail {

template <class Operator, TypeSet Kept, bool Replaces>
struct Listed {
  using Op = Operator;
  static constexpr TypeSet kept = Kept;
  static constexpr bool replaces = Replaces;
};

template <class... Items>
struct Flat {};

template <class... A, class... B>
Flat<A..., B...> operator+(Flat<A...>, Flat<B...>);

template <class Op, TypeSet Kept, bool Replaces>
struct Flatten {
  using Type = Flat<Listed<Op, Kept, Replaces>>;
};

template <class... Ops, TypeSet Kept, bool Replaces>
struct Flatten<OperatorList<Ops...>, Kept, Replaces> {
  using Type = decltype((Flat<>{} + ... + typename Flatten<Ops, Kept, Replaces>::Type{}));
};

template <class Op, class... Ts, TypeSet Kept, bool Replaces>
struct Flatten<Only<Op, Ts...>, Kept, Replaces> : Flatten<Op, (Kept & types<Ts...>), Replaces> {};

template <class Op, TypeSet Kept, bool Replaces>
struct Flatten<Replace<Op>, Kept, Replaces> : Flatten<Op, Kept, true> {};

template <class... Ops>
using Flattened = typename Flatten<OperatorList<Ops...>, all_types, false>::Type;

template <class Op>
struct NewestRevision : std::type_identity<Op> {};

template <class... Ops>
struct NewestRevision<OperatorList<Ops...>> : decltype((NewestRevision<Ops>{}, ...)) {};

}  // namespace detail
}  // namespace tenon
