// An operator's shape rule checks its inputs' shapes and gives its outputs'.
#pragma once

#include <tenon/kernel/node_view.hpp>

namespace tenon {

class ShapeContext : public ShapedNode {
 public:
  ShapeContext(const Schema& schema, const Attributes& attributes, detail::Slots slots,
               std::span<Shape> outputs, std::span<const detail::SymbolicValue* const> symbols = {})
      : ShapedNode{schema, attributes, slots}, outputs_{outputs} {
    symbols_ = symbols;
  }

  // An output that the rule does not set is a scalar, or a container.
  void set_output(Index i, const Shape& shape) {
    if (i < std::ssize(outputs_)) outputs_[i] = shape;
  }

 private:
  std::span<Shape> outputs_;
};

inline void same_shape_as_input(ShapeContext& node) { node.set_output(0, node.symbolic_shape(0)); }

inline void broadcast_inputs(ShapeContext& node) {
  Shape shape;
  for (Index i = 0; i < node.input_count(); ++i) {
    if (node.has_input(i)) shape = symbolic_broadcast(shape, node.symbolic_shape(i));
  }
  node.set_output(0, shape);
}

// For a symbolic node of which only this much can be said.
inline void same_rank_as_input(ShapeContext& node) {
  node.set_output(0, Shape::filled(node.symbolic_shape(0).rank(), unknown_dim));
}

// For an operator whose outputs are all scalars, containers or `Arg::late`.
inline void no_shapes(ShapeContext& /*node*/) {}

// Checks for use in a rule. `what` names the argument.
inline void expect_shape(std::string_view what, const Shape& found, const Shape& expected) {
  if (found != expected) fail(what, " must have shape ", expected, ", found ", found);
}

inline void expect_rank(std::string_view what, const Shape& found, Index rank) {
  if (found.rank() != rank) fail(what, " must have rank ", rank, ", found shape ", found);
}

inline void expect_least_rank(std::string_view what, const Shape& found, Index rank) {
  if (found.rank() < rank) fail(what, " must have rank ", rank, " or more, found shape ", found);
}

inline void expect_broadcasts_to(std::string_view what, const Shape& found, const Shape& target) {
  bool fits = found.rank() <= target.rank();
  for (Index back = 1; fits && back <= found.rank(); ++back) {
    const Index dim = found[found.rank() - back];
    fits = dim == 1 || dim == target[target.rank() - back];
  }
  if (!fits) fail(what, " must broadcast to shape ", target, ", found ", found);
}

}  // namespace tenon
