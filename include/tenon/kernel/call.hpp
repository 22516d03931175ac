// Calls a kernel on typed views. The compiler binds the types and picks the kernel.
//
// The arguments are every input of the schema, with `none` for an omitted one, and then the
// outputs. A variadic parameter takes a `std::array` of views.
#pragma once

#include <tenon/kernel/direct_call.hpp>
#include <tenon/kernel/operator_table.hpp>

namespace tenon {

// The type of `none`, which stands for an omitted argument in `call` and `prepare`.
inline constexpr struct None {
} none;

// An input whose values never change, so that a prepared kernel may pack it once.
template <class T>
struct Constant {
  TensorView<const T> view;
};

// Marks an input of `prepare` as constant, so that the kernel may pack it once.
template <class T>
Constant<std::remove_const_t<T>> constant(const TensorView<T>& view) {
  return {view};
}

namespace detail {

template <class Given>
struct CallTraits;

template <>
struct CallTraits<None> {
  using Element = None;
  static constexpr DataType type{};
  static constexpr std::size_t count = 1;
  static constexpr bool writable = true;
  static CallArgument get(None /*none*/, std::size_t /*position*/) { return {}; }
};

template <class T>
struct CallTraits<TensorView<T>> {
  using Element = std::remove_const_t<T>;
  static constexpr DataType type = type_of<T>;
  static constexpr std::size_t count = 1;
  static constexpr bool writable = !std::is_const_v<T>;
  static CallArgument get(const TensorView<T>& view, std::size_t /*position*/) {
    return {{type, &view.shape(), view.size(), const_cast<Element*>(view.data())}};
  }
};

template <class T>
struct CallTraits<Constant<T>> : CallTraits<TensorView<const T>> {
  static CallArgument get(const Constant<T>& given, std::size_t position) {
    return {CallTraits<TensorView<const T>>::get(given.view, position).slot, true};
  }
};

template <class T, std::size_t Count>
struct CallTraits<std::array<TensorView<T>, Count>> : CallTraits<TensorView<T>> {
  static_assert(Count > 0, "a variadic parameter needs at least one argument");
  static constexpr std::size_t count = Count;
  static CallArgument get(const std::array<TensorView<T>, Count>& views, std::size_t position) {
    return CallTraits<TensorView<T>>::get(views[position], 0);
  }
};

// Applies `bind_types`, the rule that graphs use, to the C++ types of a call.
template <class Op, class... Given>
class CallBinding {
  static constexpr const auto& served = served_by<Op>;
  static constexpr const Schema& schema = schema_of<Op>;
  static constexpr std::size_t inputs = schema.inputs.size();
  static constexpr std::array<DataType, sizeof...(Given)> given{CallTraits<Given>::type...};
  static constexpr std::array<std::size_t, sizeof...(Given)> counts{CallTraits<Given>::count...};

  static constexpr bool arguments_line_up() {
    constexpr std::array<bool, sizeof...(Given)> writable{CallTraits<Given>::writable...};
    if (given.size() <= inputs || given.size() > inputs + schema.outputs.size()) return false;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Parameter& parameter = i < inputs ? schema.inputs[i] : schema.outputs[i - inputs];
      if (counts[i] > 1 && !parameter.is(Arg::variadic)) return false;
      if (i >= inputs && !writable[i]) return false;
    }
    return true;
  }

  static constexpr TypeBinding bind() {
    if (!arguments_line_up()) return {.fault = TypeBinding::Fault::missing};
    TypeBinding binding = bind_types(schema, schema.inputs, DataTypes{given}.first(inputs));
    if (!binding.ok()) return binding;
    binding = bind_types(schema, schema.outputs, DataTypes{given}.subspan(inputs), binding);
    binding.position += inputs;
    return binding;
  }

  static constexpr TypeBinding binding = bind();

  static constexpr int bound_position(std::size_t constraint) {
    const DataType bound = binding.bound[constraint];
    return bound.defined() ? served[constraint].types.position(bound) : 0;
  }

  template <std::size_t... Constraints>
  static constexpr auto select(std::index_sequence<Constraints...>) {
    using enum TypeBinding::Fault;
    constexpr auto is_late = [](const Parameter& output) { return output.is(Arg::late); };
    if constexpr (std::any_of(schema.outputs.begin(), schema.outputs.end(), is_late)) {
      static_assert(sizeof(error::late_outputs_need_a_session<Op>));
    } else if constexpr (IsFunction<Op>) {
      static_assert(sizeof(error::functions_need_a_session<Op>));
    } else if constexpr (binding.fault == not_allowed) {
      using Found = TypeAt<binding.position, typename CallTraits<Given>::Element...>;
      static_assert(sizeof(error::argument_type_is_outside_the_constraint<Op, Found>));
    } else if constexpr (binding.fault == inconsistent) {
      using Found = TypeAt<binding.position, typename CallTraits<Given>::Element...>;
      static_assert(sizeof(error::arguments_of_one_constraint_differ_in_type<Op, Found>));
    } else if constexpr (!binding.ok()) {
      static_assert(sizeof(error::arguments_do_not_match_the_inputs_and_outputs_of_the_schema<Op>));
    } else if constexpr (select_kernel(served, binding) < 0) {
      static_assert(sizeof(
          error::no_kernel_is_built_for_these_types<Op, typename CallTraits<Given>::Element...>));
    } else {
      return hana::type_c<
          AdapterFor<Op, Pinned<>,
                     typename TemplateArgument<served_by<Op>, Constraints,
                                               bound_position(Constraints)>::Type...>>;
    }
  }

 public:
  using Selected =
      typename decltype(select(std::make_index_sequence<constraint_count<Op>>{}))::type;

  static constexpr KernelFunctions functions = Selected::functions();

  static constexpr int input_count() {
    std::size_t count = 0;
    for (std::size_t i = 0; i < inputs; ++i) count += counts[i];
    return static_cast<int>(count);
  }
};

}  // namespace detail

inline namespace TENON_ABI {

// A kernel constructed and planned for the shapes of some arguments. Calling it on others of the
// same shapes neither allocates nor locks. It has its own scratch, so use one per thread.
template <class Operator, class... Given>
class Prepared {
  using Op = typename detail::NewestRevision<Operator>::type;
  using Binding = detail::CallBinding<Op, Given...>;

 public:
  // Constructs and plans the kernel for the shapes of `arguments`, without running it.
  explicit Prepared(const CallSettings& settings, const Given&... arguments)
      : call_{detail::schema_of<Op>,
              Op::shape,
              Binding::functions,
              settings,
              select_cpu(settings.config[options::isa]),
              flatten(arguments...),
              Binding::input_count()} {}

  // Runs the kernel. The shapes, the constants and any values that decide shapes must be those that
  // it was prepared with.
  void operator()(const Given&... arguments) {
    std::size_t position = 0;
    for (const detail::CallArgument& argument : flatten(arguments...))
      call_.rebind(position++, argument);
    call_.template run<&Binding::Selected::run>();
  }

  // The variant that the kernel reported choosing.
  const std::string& variant() const { return call_.report().variant; }

 private:
  static auto flatten(const Given&... arguments) {
    std::array<detail::CallArgument, (0 + ... + detail::CallTraits<Given>::count)> all;
    std::size_t filled = 0;
    const auto add = [&]<class One>(const One& argument) {
      for (std::size_t i = 0; i < detail::CallTraits<One>::count; ++i) {
        all[filled++] = detail::CallTraits<One>::get(argument, i);
      }
    };
    (add(arguments), ...);
    return all;
  }

  detail::DirectCall call_;
};

// Constructs and plans the kernel of `Op`, for many calls with these shapes. The arguments are as
// for `call`.
template <class Op, class... Given>
Prepared<Op, Given...> prepare(const CallSettings& settings, const Given&... arguments) {
  return Prepared<Op, Given...>{settings, arguments...};
}

// Runs the kernel of `Op` once. The arguments are views of every input of the schema, with `none`
// for an omitted one, and then of the outputs. If `Op` has several revisions, this uses the newest;
// `AtOpset` names another.
template <class Op, class... Given>
void call(const CallSettings& settings, const Given&... arguments) {
  prepare<Op>(settings, arguments...)(arguments...);
}

// Runs the kernel of `Op` once, with no attributes and default options, on the caller's thread.
template <class Op, class First, class... Given>
  requires(!std::same_as<First, CallSettings>)
void call(const First& first, const Given&... arguments) {
  call<Op>(CallSettings{}, first, arguments...);
}

}  // namespace TENON_ABI
}  // namespace tenon
