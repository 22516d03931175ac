// An operator's shape rule checks its inputs' shapes and gives its outputs'.
#pragma once

#include <tenon/kernel/node_view.hpp>

namespace tenon {

// What a shape rule is given: the node and its input shapes, and a place for its output shapes.
class ShapeContext : public ShapedNode {
 public:
  ShapeContext(const Schema& schema, const Attributes& attributes, detail::Slots slots,
               std::span<Shape> outputs, std::span<const detail::SymbolicValue* const> symbols = {})
      : ShapedNode{schema, attributes, slots}, outputs_{outputs} {
    symbols_ = symbols;
  }

  // Sets the shape of output `i`. An output that the rule does not set is a scalar, or a container.
  void set_output(Index i, const Shape& shape) {
    if (i < std::ssize(outputs_)) outputs_[i] = shape;
  }

 private:
  std::span<Shape> outputs_;
};

// A shape rule: the first output has the shape of the first input.
inline void same_shape_as_input(ShapeContext& node) { node.set_output(0, node.symbolic_shape(0)); }

// A shape rule: the first output has the shape that all the inputs broadcast to.
inline void broadcast_inputs(ShapeContext& node) {
  Shape shape;
  for (Index i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) shape = symbolic_broadcast(shape, node.symbolic_shape(i));
  }
  node.set_output(0, shape);
}

// Gives the first output the rank of the first input, and unknown dimensions. Call it from a rule
// when `is_symbolic()` is true and nothing more can be said.
inline void same_rank_as_input(ShapeContext& node) {
  node.set_output(0, Shape::filled(node.symbolic_shape(0).rank(), unknown_dim));
}

// The shape rule of an operator whose outputs are all scalars, containers or `Arg::late`.
inline void no_shapes(ShapeContext& /*node*/) {}

// Throws unless the shape is `expected`. `what` names the argument in the message.
inline void expect_shape(std::string_view what, const Shape& found, const Shape& expected) {
  if (found != expected) fail(what, " must have shape ", expected, ", found ", found);
}

// Throws unless the shape has this rank. `what` names the argument in the message.
inline void expect_rank(std::string_view what, const Shape& found, Index rank) {
  if (found.rank() != rank) fail(what, " must have rank ", rank, ", found shape ", found);
}

// Throws unless the shape has at least this rank. `what` names the argument in the message.
inline void expect_least_rank(std::string_view what, const Shape& found, Index rank) {
  if (found.rank() < rank) fail(what, " must have rank ", rank, " or more, found shape ", found);
}

// Throws unless the shape can be broadcast to `target` without making `target` larger.
inline void expect_broadcasts_to(std::string_view what, const Shape& found, const Shape& target) {
  bool fits = found.rank() <= target.rank();
  for (Index back = 1; fits && back <= found.rank(); ++back) {
    const Index dim = found[found.rank() - back];
    fits = dim == 1 || dim == target[target.rank() - back];
  }
  if (!fits) fail(what, " must broadcast to shape ", target, ", found ", found);
}

}  // namespace tenon
