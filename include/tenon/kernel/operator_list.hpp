// The ways to name operators in an `Engine`.
#pragma once

#include <tenon/kernel/type_set.hpp>
#include <tuple>

namespace tenon {

// Groups several operators under one name, such as the revisions of one operator, oldest first.
template <class... Ops>
struct OperatorList {};

// The operator or list, with only the kernels whose bound types are all among `Ts`.
template <class Op, ValueType... Ts>
struct Only {};

// Of an operator's revisions, only the one for this opset.
template <class Op, int Opset>
struct AtOpset {};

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

template <int Opset, class... Items>
auto keep_opset(Flat<Items...>) -> decltype((
    Flat<>{} + ... +
    std::conditional_t<Items::Op::schema.view().opsets.contains(Opset), Flat<Items>, Flat<>>{}));

template <class Op, int Opset, TypeSet Kept, bool Replaces>
struct Flatten<AtOpset<Op, Opset>, Kept, Replaces> {
  using Type = decltype(keep_opset<Opset>(typename Flatten<Op, Kept, Replaces>::Type{}));
  static_assert(!std::same_as<Type, Flat<>>, "the operator has no revision for this opset");
};

// One member of a list that holds several operators, for generated code.
template <class List, int Position>
struct Nth {};

template <int Position, class... Items>
Flat<std::tuple_element_t<Position, std::tuple<Items...>>> keep_position(Flat<Items...>);

template <class List, int Position, TypeSet Kept, bool Replaces>
struct Flatten<Nth<List, Position>, Kept, Replaces> {
  using Type = decltype(keep_position<Position>(typename Flatten<List, Kept, Replaces>::Type{}));
};

template <class... Ops>
using Flattened = typename Flatten<OperatorList<Ops...>, all_types, false>::Type;

template <class... Items>
auto last_operator(Flat<Items...>) -> decltype((std::type_identity<typename Items::Op>{}, ...));

template <class Op>
using NewestRevision = decltype(last_operator(Flattened<Op>{}));

}  // namespace detail
}  // namespace tenon
