// The one rule that binds argument types to a schema's constraints. A typed call runs it in the
// compiler; a graph runs it at load. It takes one pass over the arguments and allocates nothing.
#pragma once

#include <tenon/kernel/schema.hpp>

namespace tenon::detail {

using BoundTypes = std::array<DataType, max_constraints>;

struct TypeBinding {
  enum class Fault : std::uint8_t { none, missing, surplus, not_allowed, inconsistent };

  BoundTypes bound{};     // undefined where no argument names the constraint
  bool converts = false;  // whether `Arg::converted` applies
  Fault fault = Fault::none;
  Index position = 0;  // of the argument at fault

  constexpr bool ok() const { return fault == Fault::none; }
};

// The type of an argument, given its constraint's.
constexpr DataType argument_type(const Parameter& parameter, DataType bound) {
  if (parameter.constraint < 0) return parameter.fixed_type;
  return parameter.is(Arg::sequence) ? DataType{bound.element, Container::sequence} : bound;
}

// What an input marked `Arg::converted` may be in a graph.
constexpr TypeSet convertible_types(const Schema& schema, const Parameter& parameter) {
  if (parameter.constraint >= 0) return schema.constraints[parameter.constraint].allowed;
  return index_types.contains(parameter.fixed_type) ? index_types : float_types;
}

constexpr TypeBinding::Fault bind_argument(const Schema& schema, const Parameter& parameter,
                                           DataType type, TypeBinding& binding) {
  using enum TypeBinding::Fault;
  if (!type.defined()) return parameter.is(Arg::optional) ? none : missing;
  if (binding.converts && parameter.is(Arg::converted))
    return convertible_types(schema, parameter).contains(type) ? none : not_allowed;
  const DataType offered = parameter.is(Arg::sequence) ? DataType{type.element} : type;
  if (argument_type(parameter, offered) != type) return not_allowed;
  if (parameter.constraint < 0) return none;
  if (!schema.constraints[parameter.constraint].allowed.contains(offered)) return not_allowed;
  if (parameter.is(Arg::heterogeneous)) return none;
  DataType& bound = binding.bound[parameter.constraint];
  if (bound.defined() && bound != offered) return inconsistent;
  bound = offered;
  return none;
}

// Adds the inputs or the outputs to `binding`. An undefined type is an omitted argument.
constexpr TypeBinding bind_types(const Schema& schema, std::span<const Parameter> parameters,
                                 DataTypes arguments, TypeBinding binding = {}) {
  const Index formal = std::ssize(parameters);
  const Index given = std::ssize(arguments);
  const bool variadic = formal > 0 && parameters.back().is(Arg::variadic);
  for (Index i = 0; binding.ok() && i < std::max(formal, given); ++i) {
    binding.position = i;
    binding.fault = i >= formal && !variadic
                        ? TypeBinding::Fault::surplus
                        : bind_argument(schema, parameters[std::min(i, formal - 1)],
                                        i < given ? arguments[i] : DataType{}, binding);
  }
  return binding;
}

// An operator's kernels are the cartesian product of its served types, the last constraint
// changing fastest. Gives the position in that product, or -1. An unbound constraint takes its
// first type.
constexpr int select_kernel(std::span<const Served> served, const TypeBinding& binding) {
  int row = 0;
  for (std::size_t i = 0; i < served.size(); ++i) {
    const TypeSet& types = served[i].types;
    const DataType type = binding.bound[i].defined() ? binding.bound[i] : types[0];
    if (!types.contains(type)) return -1;
    row = row * served[i].kernels() + (served[i].erased ? 0 : types.position(type));
  }
  return row;
}

}  // namespace tenon::detail
