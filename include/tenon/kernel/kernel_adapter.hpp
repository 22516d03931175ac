// Checks one kernel against its schema, and wraps it in plain functions.
#pragma once

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/type.hpp>
#include <tenon/kernel/compile_errors.hpp>
#include <tenon/kernel/operator_entry.hpp>

namespace tenon::detail {

namespace hana = boost::hana;

template <class Op>
inline constexpr Schema schema_of = Op::schema.view();

template <std::size_t Position, class... Ts>
using TypeAt = typename std::remove_cvref_t<decltype(hana::at_c<Position>(
    hana::basic_tuple<hana::basic_type<Ts>...>{}))>::type;

// The C++ type that `run` takes for the schema's parameter at `Position`, counting the inputs and
// then the outputs, when its constraints are bound to `Bound`.
template <class Op, std::size_t Position, class... Bound>
class ArgumentFor {
  static constexpr bool is_output = Position >= schema_of<Op>.inputs.size();
  static constexpr std::size_t index =
      is_output ? Position - schema_of<Op>.inputs.size() : Position;
  static constexpr Parameter parameter =
      (is_output ? schema_of<Op>.outputs : schema_of<Op>.inputs)[index];

  static constexpr auto element() {
    if constexpr (parameter.constraint < 0) {
      return hana::type_c<CppType<parameter.fixed_type.element, parameter.fixed_type.container>>;
    } else if constexpr (parameter.is(Arg::heterogeneous)) {
      return hana::type_c<Any>;
    } else if constexpr (parameter.is(Arg::sequence)) {
      return hana::type_c<Sequence<TypeAt<parameter.constraint, Bound...>>>;
    } else {
      return hana::type_c<TypeAt<parameter.constraint, Bound...>>;
    }
  }

  using Element = typename decltype(element())::type;
  using One =
      std::conditional_t<parameter.is(Arg::late), LateOut<Element>, Argument<Element, is_output>>;

 public:
  using Type =
      std::conditional_t<parameter.is(Arg::variadic), Variadic<One>,
                         std::conditional_t<parameter.is(Arg::optional), std::optional<One>, One>>;

  static Type from(const Slots& slots) {
    const Slot* first = slots.first + (is_output ? slots.input_count : 0);
    if constexpr (parameter.is(Arg::variadic)) {
      return Type{{first + index, first + (is_output ? slots.output_count : slots.input_count)}};
    } else if constexpr (parameter.is(Arg::optional)) {
      return first[index].present() ? Type{One{first[index]}} : Type{};
    } else {
      return Type{first[index]};
    }
  }
};

template <class Kernel>
concept Plans = requires(const Kernel& kernel, PlanContext& context) { kernel.plan(context); };

// A device kernel's `plan` lists launches, and the device layer runs those.
template <class Kernel>
concept RunsOnDevice = Kernel::runs_on_device;

template <class Member, class Class>
Class declaring_class(Member Class::*);

// A class that inherits `pointwise` but has a `run` of its own may compute something else.
template <class Kernel>
concept HasPointwise = requires(const float* x, float* y) { Kernel::pointwise(x, y, Index{}); } ||
                       (requires(const Kernel& kernel, const float* x, float* y) {
                         kernel.pointwise(x, y, Index{});
                       } && std::same_as<decltype(declaring_class(&Kernel::run)),
                                         decltype(declaring_class(&Kernel::pointwise))>);

// `Op::Kernel` is a plain class, or a template over the bound types and perhaps the pins.
template <class Op, class Pins, class... Bound>
constexpr auto kernel_class() {
  if constexpr (requires { typename Op::template Kernel<Bound..., Pins>; }) {
    return hana::type_c<typename Op::template Kernel<Bound..., Pins>>;
  } else if constexpr (requires { typename Op::template Kernel<Bound...>; }) {
    return hana::type_c<typename Op::template Kernel<Bound...>>;
  } else if constexpr (requires { sizeof(typename Op::Kernel); }) {
    return hana::type_c<typename Op::Kernel>;
  } else {
    static_assert(
        sizeof(error::kernel_needs_one_type_set_and_one_template_parameter_per_constraint<Op>));
  }
}

template <class Op, class Kernel, class... Arguments>
class Adapter {
  // An empty class needs no stored instance, unless its constructor takes a `KernelInfo`.
  static constexpr bool takes_info = std::is_constructible_v<Kernel, const KernelInfo&>;
  static constexpr bool stateless = std::is_empty_v<Kernel> && !takes_info;

  static Erased create(const KernelInfo& info) {
    if constexpr (takes_info) {
      return Erased{new Kernel(info)};
    } else {
      return Erased{new Kernel()};
    }
  }

  static decltype(auto) instance(const void* kernel) {
    if constexpr (stateless) {
      return Kernel{};
    } else {
      return *static_cast<const Kernel*>(kernel);
    }
  }

  static Erased plan(const void* kernel, PlanContext& context) {
    using Plan = decltype(instance(kernel).plan(context));
    return Erased{new Plan(instance(kernel).plan(context))};
  }

  static void pointwise(const void* kernel, const float* x, float* y, Index count) {
    instance(kernel).pointwise(x, y, count);
  }

  static std::optional<Reach> reach(const void* kernel, const BandContext& context) {
    return instance(kernel).reach(context);
  }

  template <class... PlanIfAny>
  static constexpr bool has_run() {
    if constexpr (requires(const Kernel& kernel, RunContext& context, PlanIfAny... plan,
                           typename Arguments::Type... arguments) {
                    { kernel.run(context, plan..., arguments...) } -> std::same_as<void>;
                  }) {
      return true;
    } else {
      using Expected = void(RunContext&, PlanIfAny..., typename Arguments::Type...) const;
      static_assert(sizeof(error::run_signature_does_not_match_the_schema<Op, Expected>));
      return false;
    }
  }

  static constexpr bool is_sound() {
    if constexpr (!takes_info && !std::is_default_constructible_v<Kernel>) {
      static_assert(sizeof(error::kernel_is_not_constructible_from_kernel_info<Op, Kernel>));
      return false;
    } else if constexpr (Plans<Kernel> && RunsOnDevice<Kernel>) {
      return true;
    } else if constexpr (Plans<Kernel>) {
      return has_run<const decltype(std::declval<const Kernel&>().plan(
          std::declval<PlanContext&>()))&>();
    } else if constexpr (requires { &Kernel::plan; }) {
      static_assert(sizeof(error::plan_must_be_const_and_take_a_plan_context<Op, Kernel>));
      return false;
    } else {
      return has_run<>();
    }
  }

 public:
  static void run(const void* kernel, [[maybe_unused]] const void* plan, RunContext& context) {
    if constexpr (Plans<Kernel>) {
      using Plan = decltype(instance(kernel).plan(std::declval<PlanContext&>()));
      instance(kernel).run(context, *static_cast<const Plan*>(plan),
                           Arguments::from(context.slots())...);
    } else {
      instance(kernel).run(context, Arguments::from(context.slots())...);
    }
  }

  static constexpr KernelFunctions functions() {
    KernelFunctions result{};
    if constexpr (is_sound()) {
      if constexpr (!stateless) result.create = &create;
      if constexpr (Plans<Kernel>) result.plan = &plan;
      if constexpr (!RunsOnDevice<Kernel>) result.run = &run;
      if constexpr (requires { &Kernel::reach; }) result.reach = &reach;
      if constexpr (HasPointwise<Kernel>) result.pointwise = &pointwise;
      if constexpr (requires { &Kernel::expression; } && RunsOnDevice<Kernel>)
        result.expression = &Kernel::expression;
    }
    return result;
  }
};

template <class Op, class Pins, class... Bound, std::size_t... Positions>
Adapter<Op, typename decltype(kernel_class<Op, Pins, Bound...>())::type,
        ArgumentFor<Op, Positions, Bound...>...>
    adapter_for(std::index_sequence<Positions...>);

template <class Op, class Pins, class... Bound>
using AdapterFor = decltype(adapter_for<Op, Pins, Bound...>(
    std::make_index_sequence<schema_of<Op>.inputs.size() + schema_of<Op>.outputs.size()>{}));

}  // namespace tenon::detail
