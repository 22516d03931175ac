// An operator's schema: a constexpr table of its arguments, type constraints and attributes.
#pragma once

#include <span>
#include <tenon/kernel/attributes.hpp>
#include <tenon/kernel/type_set.hpp>

namespace tenon {

namespace detail {

inline constexpr int max_constraints = 6;

}  // namespace detail

// The newest opset of ONNX's own domain that the built-in operators have been checked against.
// After raising it, tests/peers/test_schemas.py lists the revisions that need work.
inline constexpr int newest_opset = 28;

// The domain of operators that graph passes introduce.
inline constexpr std::string_view internal_domain = "tenon";

// Facts about one input or output. Combine them with `|`.
enum class Arg : std::uint16_t {
  // One required argument, with no other property.
  single = 0,
  // The node may omit the argument.
  optional = 1 << 0,
  // The last parameter stands for one or more arguments.
  variadic = 1 << 1,
  // Each argument of a variadic parameter may have its own type.
  heterogeneous = 1 << 2,
  // The argument is a sequence of the constraint's type.
  sequence = 1 << 3,
  // The shape rule reads this input's values.
  decides_shape = 1 << 4,
  // Nothing reads this input's values, only its shape.
  shape_only = 1 << 5,
  // The first output holds exactly this input's bytes, so a plan may skip the kernel.
  aliased = 1 << 6,
  // The first output may be written over this input, where they have one type and shape.
  reusable = 1 << 7,
  // Only the kernel knows this output's shape, and allocates it as it runs.
  late = 1 << 8,
  // The argument need not be dense: `data()` is its first element, and `plan` must ask for its
  // strides. A strided output is still dense if the node has a `reusable` input. Otherwise its rows
  // along the last axis stay dense and evenly spaced, unless the kernel's `Reach` reorders axes.
  strided = 1 << 9,
  // In a graph, this input may have any type that its constraint allows, and is cast to the type of
  // the constraint's other arguments. If its type is fixed, another index or float type is cast.
  converted = 1 << 10,
  // This output is the input at the same position, made longer, as `Trait::appends` says of the
  // first output. The kernel may also write over that input's unused part.
  appended = 1 << 11,
};

constexpr Arg operator|(Arg a, Arg b) {
  return static_cast<Arg>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

// Facts about a whole operator.
enum class Trait : std::uint8_t {
  // Each output element depends only on the input elements at its (broadcast) position.
  elementwise = 1 << 0,
  // Equal inputs may give different outputs, so the operator is never evaluated ahead of a run.
  random = 1 << 1,
  // The output is the first input, made longer along one axis. `plan` asks for the output's
  // strides, and the input may be in place already.
  appends = 1 << 2,
  // Any type without a kernel may be computed in a wider one, as 16-bit floats always may.
  widens = 1 << 3,
  // The order of two inputs does not matter, so a pattern matches either.
  commutative = 1 << 4,
  // The operator only selects or rearranges the elements of the inputs that share its output's
  // constraint.
  moves = 1 << 5,
  // A small change of an input can make an output jump. A 16-bit float is then always rounded
  // before the operator sees it.
  discontinuous = 1 << 6,
  // The output is the inputs side by side along one axis. A plan may put an input in its place
  // beforehand, and the kernel then leaves it alone.
  joins = 1 << 7,
};

// One input or output of a schema, as `input` and `output` make it.
struct Parameter {
  std::string_view name;
  std::string_view constraint_name;  // empty if the type is fixed
  DataType fixed_type;
  Arg flags = Arg::single;
  int constraint = -1;  // position among the schema's constraints

  // Whether the parameter has any of these flags.
  constexpr bool is(Arg flag) const {
    return (static_cast<unsigned>(flags) & static_cast<unsigned>(flag)) != 0;
  }
};

// The types of a node's inputs, undefined where one is omitted.
using DataTypes = std::span<const DataType>;

// A named set of types. All arguments that name it have the same member of the set.
struct Constraint {
  // Works out the constraint's type from a node's input types and attributes.
  using Deduction = DataType (*)(DataTypes inputs, const Attributes& attributes);

  std::string_view name;
  TypeSet allowed;
  std::string_view attribute{};
  DataType fallback{};
  Deduction deduce = nullptr;
  int skipped_outputs = 0;

  // If no input binds the constraint, takes its type from the attribute `source`: an ONNX type
  // number, or a tensor's type. `otherwise` applies if the node lacks that attribute.
  constexpr Constraint from_attribute(std::string_view source, DataType otherwise = {}) const {
    return {name, allowed, source, otherwise};
  }

  // If neither an input nor an attribute gives the type, calls `function` for it.
  constexpr Constraint deduced(Deduction function) const {
    return {name, allowed, attribute, {}, function};
  }

  // Gives heterogeneous outputs the types of the outputs of the graph attribute `source`, leaving
  // out that graph's first `skipped`.
  constexpr Constraint from_graph(std::string_view source, int skipped = 0) const {
    return {name, allowed, source, {}, nullptr, skipped};
  }
};

// A function for `Constraint::deduced` that gives the type of one input.
template <int Position>
DataType type_of_input(DataTypes inputs, const Attributes& /*attributes*/) {
  return inputs[Position];
}

// One attribute of a schema, as `attribute` and `required_attribute` make it.
struct AttributeSpec {
  using GraphInput = DataType (*)(DataTypes node_inputs, Index position);

  std::string_view name;
  AttributeType type = AttributeType::integer;
  bool required = false;
  GraphInput graph_input = nullptr;

  // For a graph attribute: `types` gives the type that the kernel feeds to each of the graph's
  // inputs, and an undefined type past the last. Files often leave these types out.
  constexpr AttributeSpec fed(GraphInput types) const { return {name, type, required, types}; }
};

// A range of opset versions, including both ends.
struct OpsetRange {
  int first = 0;
  int last = 0;

  constexpr bool contains(Index opset) const { return first <= opset && opset <= last; }
};

// An operator's name, opsets, arguments, type constraints and attributes. It is a view of the table
// that `schema` makes, and has the same type for every operator.
struct Schema {
  std::string_view domain;  // empty for ONNX's own
  std::string_view name;
  OpsetRange opsets;
  unsigned traits = 0;
  std::span<const Parameter> inputs;
  std::span<const Parameter> outputs;
  std::span<const Constraint> constraints;
  std::span<const AttributeSpec> attributes;

  constexpr bool is(Trait trait) const { return (traits & static_cast<unsigned>(trait)) != 0; }

  // The parameter for an argument's position; a variadic one takes all the last positions.
  constexpr const Parameter& input(Index position) const {
    return inputs[std::min<Index>(position, std::ssize(inputs) - 1)];
  }
  constexpr const Parameter& output(Index position) const {
    return outputs[std::min<Index>(position, std::ssize(outputs) - 1)];
  }
};

namespace detail {

struct Domain {
  std::string_view name;
};
struct Input : Parameter {};
struct Output : Parameter {};

// Not constexpr: reaching it stops the compilation, and the message shows in the trace.
inline void schema_is_malformed(const char* /*why*/) {}

template <int Inputs, int Outputs, int Constraints, int AttributeSpecs>
class SchemaTable {
 public:
  template <class... Parts>
  explicit consteval SchemaTable(std::string_view name, OpsetRange opsets, const Parts&... parts)
      : name_{name}, opsets_{opsets} {
    (add(parts), ...);
    if (Constraints > detail::max_constraints)
      schema_is_malformed("it has too many type constraints");
    if (Outputs == 0) schema_is_malformed("it has no output");
    if (opsets.first < 1 || opsets.last < opsets.first) schema_is_malformed("it has no opsets");
    link(inputs_);
    link(outputs_);
  }

  constexpr Schema view() const {
    return {domain_, name_, opsets_, traits_, inputs_, outputs_, constraints_, attributes_};
  }

 private:
  template <class Row, std::size_t Size>
  static consteval void append(std::array<Row, Size>& rows, const std::type_identity_t<Row>& row) {
    for (Row& place : rows) {
      if (place.name == row.name) schema_is_malformed("a name is empty or used twice");
      if (!place.name.empty()) continue;
      place = row;
      return;
    }
  }

  consteval void add(Domain domain) { domain_ = domain.name; }
  consteval void add(Trait trait) { traits_ |= static_cast<unsigned>(trait); }
  consteval void add(const Input& input) { append(inputs_, input); }
  consteval void add(const Output& output) { append(outputs_, output); }
  consteval void add(const Constraint& constraint) { append(constraints_, constraint); }
  consteval void add(const AttributeSpec& attribute) { append(attributes_, attribute); }

  consteval void link(std::span<Parameter> parameters) const {
    for (Parameter& parameter : parameters) {
      for (int i = 0; i < Constraints; ++i) {
        if (constraints_[i].name == parameter.constraint_name) parameter.constraint = i;
      }
      if (parameter.constraint < 0 && !parameter.fixed_type.defined()) {
        schema_is_malformed("an argument names a constraint that is not declared");
      }
      if (parameter.is(Arg::variadic) && &parameter != &parameters.back()) {
        schema_is_malformed("only the last argument may be variadic");
      }
    }
  }

  std::string_view domain_;
  std::string_view name_;
  OpsetRange opsets_;
  unsigned traits_ = 0;
  std::array<Parameter, Inputs> inputs_{};
  std::array<Parameter, Outputs> outputs_{};
  std::array<Constraint, Constraints> constraints_{};
  std::array<AttributeSpec, AttributeSpecs> attributes_{};
};

template <class Wanted, class... Parts>
inline constexpr int count_of = (0 + ... + int{std::same_as<Wanted, Parts>});

}  // namespace detail

// Puts a schema in a domain other than ONNX's own.
constexpr detail::Domain domain(std::string_view name) { return {name}; }

// The opsets that a schema serves, including both ends. `last` should be the newest that the kernel
// has been checked against, so that a later revision of the operator is refused.
constexpr OpsetRange opsets(int first, int last) { return {first, last}; }

// Declares an input whose type is that of the named constraint.
constexpr detail::Input input(std::string_view name, std::string_view constraint,
                              Arg flags = Arg::single) {
  return {{name, constraint, {}, flags}};
}

// Declares an input of the fixed type T.
template <ValueType T>
constexpr detail::Input input(std::string_view name, Arg flags = Arg::single) {
  return {{name, {}, type_of<T>, flags}};
}

// Declares an output whose type is that of the named constraint.
constexpr detail::Output output(std::string_view name, std::string_view constraint,
                                Arg flags = Arg::single) {
  return {{name, constraint, {}, flags}};
}

// Declares an output of the fixed type T.
template <ValueType T>
constexpr detail::Output output(std::string_view name, Arg flags = Arg::single) {
  return {{name, {}, type_of<T>, flags}};
}

// Declares a type constraint, such as "T", and the types that it allows.
constexpr Constraint constraint(std::string_view name, TypeSet allowed) { return {name, allowed}; }

// Declares an optional attribute. T is `Index`, `bool`, `float`, `std::string_view`, `Tensor`,
// `Ints`, `Floats`, `Strings`, `TypeValue` or `Graph`.
template <class T>
constexpr AttributeSpec attribute(std::string_view name) {
  return {name, detail::attribute_type_of<T>(), false};
}

// Declares an attribute that every node must have. T is as for `attribute`.
template <class T>
constexpr AttributeSpec required_attribute(std::string_view name) {
  return {name, detail::attribute_type_of<T>(), true};
}

// Makes an operator's `schema` member, and checks it at compile time. The parts are a domain,
// inputs, outputs, constraints, attributes and traits. Order matters only among parts of one kind.
template <class... Parts>
consteval auto schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  using detail::count_of;
  return detail::SchemaTable<count_of<detail::Input, Parts...>, count_of<detail::Output, Parts...>,
                             count_of<Constraint, Parts...>, count_of<AttributeSpec, Parts...>>{
      name, opsets, parts...};
}

// The types of one constraint that an operator has kernels for.
struct Served {
  constexpr Served() = default;
  constexpr Served(TypeSet types) : types{types} {}

  TypeSet types;
  bool erased = false;  // whether one kernel, on `Any`, serves all the types

  // How many kernels these types need.
  constexpr int kernels() const { return erased && !types.empty() ? 1 : types.size(); }
};

// For `kernel_types`: one kernel, whose template argument is `Any`, serves all of these types.
constexpr Served erased(TypeSet types) {
  Served served{types};
  served.erased = true;
  return served;
}

// For an operator's `built_for` member: one set per constraint, in the schema's order.
template <std::convertible_to<Served>... Sets>
constexpr std::array<Served, sizeof...(Sets)> kernel_types(const Sets&... sets) {
  return {Served{sets}...};
}

}  // namespace tenon
