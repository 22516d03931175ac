// Elementwise kernels from an expression in device code, whose inputs are `a`, `b` and `c`.
#pragma once

#include <tenon/device/walk.hpp>
#include <tenon/kernel/operator_table.hpp>

namespace tenon::device {
namespace detail {

inline constexpr std::string_view map_source = R"(
kernel void map(IN(A, as), IN(B, bs), IN(C, cs), OUT(Y, y), Walk elements, int count) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(elements, item);
  const A a = INPUTS > 0 ? as[as_at + at.x] : 0;
  const B b = INPUTS > 1 ? bs[bs_at + at.y] : 0;
  const C c = INPUTS > 2 ? cs[cs_at + at.z] : 0;
  y[y_at + at.w] = EXPRESSION;
}
)";

// A tensor as a kernel steps through it.
struct Strided {
  Memory memory{};
  Shape strides{};
};

inline Strided broadcast_to(const Shape& target, Memory memory, const Shape& shape) {
  return {std::move(memory), broadcast_strides(shape, target)};
}

// `type_name` spells each tensor's elements.
inline void map(Commands& commands, std::string_view expression, const Shape& shape,
                std::vector<Strided> inputs, const Strided& output,
                std::string_view (*type_name)(DataType) = c_type) {
  Source source{"map", {walk_source, map_source}};
  source.define("INPUTS", inputs.size()).define("EXPRESSION", text("(", expression, ")"));
  while (inputs.size() < 3) inputs.emplace_back().strides = Shape::filled(shape.rank(), 0);
  source.define("A", type_name(inputs[0].memory.type))
      .define("B", type_name(inputs[1].memory.type))
      .define("C", type_name(inputs[2].memory.type))
      .define("Y", type_name(output.memory.type));
  const Walk walk{shape, {inputs[0].strides, inputs[1].strides, inputs[2].strides, output.strides}};
  commands.launch(std::move(source), walk.count(), plain_group, inputs[0].memory, inputs[1].memory,
                  inputs[2].memory, output.memory, walk.argument(), walk.count());
}

// Data movement needs only the size of an element.
inline std::string_view c_type_of_size(DataType type) {
  constexpr std::array<std::string_view, 4> names{"uchar", "ushort", "uint", "ulong"};
  return names[std::countr_zero(static_cast<unsigned>(type.bits() / 8))];
}

inline void copy(Commands& commands, const Shape& shape, const Strided& from, const Strided& to) {
  map(commands, "a", shape, {from}, to, c_type_of_size);
}

// Puts the value of a float attribute in place of each "{name=default}".
inline std::string with_attributes(std::string_view expression, const NodeView& node) {
  std::string result;
  for (std::size_t open = 0; (open = expression.find('{')) != std::string_view::npos;) {
    const std::size_t equals = expression.find('=', open);
    const std::size_t close = expression.find('}', equals);
    float fallback = 0;
    if (close == std::string_view::npos ||
        !tenon::detail::parse_number(expression.substr(equals + 1, close - equals - 1), fallback))
      fail("expected {name=number} in the expression, found ", Quoted{expression});
    result += expression.substr(0, open);
    result += c_float(node.attribute(expression.substr(open + 1, equals - open - 1), fallback));
    expression.remove_prefix(close + 1);
  }
  return result += expression;
}

template <std::size_t Size>
struct Expression {
  consteval Expression(const char (&literal)[Size]) { std::copy_n(literal, Size, letters.begin()); }

  std::array<char, Size> letters{};
};

// The same types for each of an operator's constraints, as far as its schema allows them.
template <class Op>
constexpr auto serving(TypeSet types) {
  constexpr Schema schema = Op::schema.view();
  std::array<Served, schema.constraints.size()> served{};
  for (std::size_t i = 0; i < served.size(); ++i)
    served[i] = types & Op::schema.view().constraints[i].allowed;
  return served;
}

}  // namespace detail

// Plans an elementwise kernel that computes the first output from an expression in device code.
// `a`, `b` and `c` are the inputs that are present, broadcast to the output's shape.
// "{name=default}" stands for a float attribute.
inline Commands map(PlanContext& node, std::string_view expression) {
  Commands commands{node};
  const Shape& shape = node.output_shape(0);
  std::vector<detail::Strided> inputs;
  for (Index i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i))
      inputs.push_back(detail::broadcast_to(shape, commands.input(i), node.shape(i)));
  }
  if (inputs.size() > 3) fail("expected at most 3 inputs to an expression, found ", inputs.size());
  detail::map(commands, detail::with_attributes(expression, node), shape, std::move(inputs),
              {commands.output(0), shape.strides()});
  return commands;
}

// A base for a device operator that takes its schema and shape rule from the CPU operator `Op`, and
// serves `Types`. If `Op` is a function it has no shape rule, so add one.
template <class Op, TypeSet Types = types<float>>
struct Like : Op {
  static constexpr auto built_for = detail::serving<Op>(Types);
  static void expand() = delete;
};

// A whole elementwise device operator from one expression, as in `Map<ops::LeakyRelu, "a < 0 ? a *
// {alpha=0.01} : a">`. See `map`.
template <class Op, detail::Expression Formula, TypeSet Types = types<float>>
struct Map : Like<Op, Types> {
  static void shape(ShapeContext& node) {
    if constexpr (tenon::detail::IsFunction<Op>) {
      broadcast_inputs(node);
    } else {
      Op::shape(node);
    }
  }

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) { return map(node, Formula.letters.data()); }
    static std::string expression(const NodeView& node) {
      return detail::with_attributes(Formula.letters.data(), node);
    }
  };
};

}  // namespace tenon::device
