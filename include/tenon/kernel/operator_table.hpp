// Turns one operator into its table row. Hana forms the product of its types; what comes out is a
// plain array, so the cost of an engine grows only linearly with its operators.
#pragma once

#include <boost/hana/cartesian_product.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <tenon/kernel/kernel_adapter.hpp>
#include <tenon/kernel/pinned.hpp>
#include <tenon/kernel/widening.hpp>

namespace tenon::detail {

template <class Op>
concept IsFunction = requires(FunctionBuilder& builder) { Op::expand(builder); };

template <class Op>
concept DeclaresOperator = requires {
  { Op::schema.view() } -> std::same_as<Schema>;
} && (IsFunction<Op> || requires(ShapeContext& node) { Op::shape(node); });

template <class Op>
inline constexpr std::size_t constraint_count = schema_of<Op>.constraints.size();

// Without a `built_for`, a template kernel is built for every allowed type, and a plain class
// serves them all at once. A function does not serve 16-bit floats, so its whole body runs in float
// between casts.
template <class Op>
constexpr auto declared_types() {
  std::array<Served, constraint_count<Op>> served{};
  if constexpr (requires { Op::built_for; }) {
    if constexpr (Op::built_for.size() == served.size()) {
      served = Op::built_for;
    } else {
      static_assert(
          sizeof(error::kernel_needs_one_type_set_and_one_template_parameter_per_constraint<Op>));
    }
  } else {
    for (std::size_t i = 0; i < served.size(); ++i)
      served[i] =
          schema_of<Op>.constraints[i].allowed - (IsFunction<Op> ? half_float_types : TypeSet{});
  }
  if constexpr (IsFunction<Op> || requires { sizeof(typename Op::Kernel); }) {
    for (Served& one : served) one.erased = true;
  }
  return served;
}

template <class Op>
constexpr DataType first_type_outside_constraints() {
  const auto served = declared_types<Op>();
  for (std::size_t i = 0; i < served.size(); ++i) {
    const TypeSet outside = served[i].types - schema_of<Op>.constraints[i].allowed;
    if (!outside.empty()) return outside[0];
  }
  return {};
}

template <class Op, TypeSet Kept>
constexpr auto kept_types() {
  if constexpr (!DeclaresOperator<Op>) {
    static_assert(sizeof(error::operator_needs_a_schema_a_shape_rule_and_a_kernel<Op>));
  } else {
    constexpr DataType outside = first_type_outside_constraints<Op>();
    if constexpr (outside.defined()) {
      static_assert(sizeof(error::kernel_type_is_outside_the_constraint<
                           Op, CppType<outside.element, outside.container>>));
    }
    auto served = declared_types<Op>();
    for (Served& one : served) one.types = one.types & Kept;
    return served;
  }
}

template <class Op, TypeSet Kept = all_types>
inline constexpr auto served_by = kept_types<Op, Kept>();

// The template argument for one of a constraint's served types.
template <const auto& AllServed, std::size_t Constraint, int Position>
struct TemplateArgument {
  static constexpr DataType member = AllServed[Constraint].types[Position];
  using Type = std::conditional_t<AllServed[Constraint].erased, Any,
                                  CppType<member.element, member.container>>;
};

template <const auto& AllServed, std::size_t Constraint, int... Positions>
constexpr auto template_arguments(std::integer_sequence<int, Positions...>) {
  return hana::tuple<
      hana::basic_type<typename TemplateArgument<AllServed, Constraint, Positions>::Type>...>{};
}

// These two take the place of an engine's pins, to make a table that only lists the kernels that a
// model needs, and builds much faster. `SchemasOnly` has no kernel code; `UsualTypesOnly` has the
// kernels that constant folding usually calls.
struct SchemasOnly : Pinned<> {};
struct UsualTypesOnly : Pinned<> {
  template <class... Bound>
  static constexpr bool builds =
      ((std::same_as<Bound, Any> ||
        (types<float, Float16, bool> | index_types).contains(data_type_of<Bound>)) &&
       ...);
};

template <class Op, class Pins>
struct KernelRows {
  template <class... Bound>
  static constexpr KernelFunctions row(const hana::tuple<hana::basic_type<Bound>...>& /*types*/) {
    if constexpr (requires { requires !Pins::template builds<Bound...>; }) {
      return {};
    } else {
      return AdapterFor<Op, Pins, Bound...>::functions();
    }
  }

  template <class... Combinations>
  constexpr auto operator()(const Combinations&... combinations) const {
    return std::array<KernelFunctions, sizeof...(Combinations)>{row(combinations)...};
  }
};

template <class Op, TypeSet Kept, class Pins, std::size_t... Constraints>
constexpr auto make_kernels(std::index_sequence<Constraints...>) {
  if constexpr (IsFunction<Op> || std::same_as<Pins, SchemasOnly>) {
    return std::array<KernelFunctions, (1 * ... * served_by<Op, Kept>[Constraints].kernels())>{};
  } else if constexpr (sizeof...(Constraints) == 0) {
    return KernelRows<Op, Pins>{}(hana::tuple<>{});
  } else {
    const auto choices = hana::make_tuple(template_arguments<served_by<Op, Kept>, Constraints>(
        std::make_integer_sequence<int, served_by<Op, Kept>[Constraints].kernels()>{})...);
    return hana::unpack(hana::cartesian_product(choices), KernelRows<Op, Pins>{});
  }
}

template <class Op, TypeSet Kept, class Pins>
inline constexpr auto kernels_of =
    make_kernels<Op, Kept, Pins>(std::make_index_sequence<constraint_count<Op>>{});

template <class Op>
constexpr std::span<const OptionInfo* const> options_of() {
  if constexpr (requires { Op::options; }) {
    return Op::options;
  } else {
    return {};
  }
}

template <class Op>
constexpr std::span<const Pattern> patterns_of() {
  if constexpr (requires { Op::fuses; }) {
    return Op::fuses;
  } else {
    return {};
  }
}

template <class Op>
constexpr decltype(OperatorEntry::accepts) acceptance_of() {
  if constexpr (requires { &Op::accepts; }) {
    return &Op::accepts;
  } else {
    return nullptr;
  }
}

template <class Op>
constexpr decltype(OperatorEntry::view) view_of() {
  if constexpr (requires { &Op::view; }) {
    return &Op::view;
  } else {
    return nullptr;
  }
}

template <class Op>
constexpr std::pair<decltype(OperatorEntry::shape), decltype(OperatorEntry::expand)>
rule_or_body() {
  if constexpr (IsFunction<Op>) {
    return {no_shapes, &Op::expand};
  } else {
    return {Op::shape, nullptr};
  }
}

// Graph rules that are inherited from another operator do not apply. Nor do those of an operator
// that replaces another, since a rewrite could bypass its kernel.
template <class Op, bool Replaces>
constexpr const GraphRules* rules_of() {
  if constexpr (requires { Op::rules.belong_to(schema_of<Op>); } && !Replaces) {
    return Op::rules.belong_to(schema_of<Op>) ? &Op::rules : nullptr;
  } else {
    return nullptr;
  }
}

template <class Item>
constexpr Coverage coverage_of() {
  const auto& served = served_by<typename Item::Op, Item::kept>;
  return {schema_of<typename Item::Op>, served, Item::replaces};
}

template <class Item, class Pins>
inline constexpr OperatorEntry entry_of{coverage_of<Item>(),
                                        rule_or_body<typename Item::Op>().first,
                                        kernels_of<typename Item::Op, Item::kept, Pins>,
                                        options_of<typename Item::Op>(),
                                        patterns_of<typename Item::Op>(),
                                        acceptance_of<typename Item::Op>(),
                                        view_of<typename Item::Op>(),
                                        rule_or_body<typename Item::Op>().second,
                                        rules_of<typename Item::Op, Item::replaces>()};

}  // namespace tenon::detail
