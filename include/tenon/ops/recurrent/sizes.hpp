// The shapes of a recurrent layer, and where its tensors keep each step, direction and item.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

enum class Direction : std::uint8_t { forward, reverse, both };

inline Direction read_direction(const NodeView& node) {
  return static_cast<Direction>(node.choice("direction", {"forward", "reverse", "bidirectional"}));
}

struct RecurrentSizes {
  RecurrentSizes(const ShapedNode& node, Index gates)
      : batch_first{node.lenient().attribute("layout", false)},
        directions{read_direction(node) == Direction::both ? 2 : 1} {
    const Shape& x = node.shape(0);
    expect_rank("X", x, 3);
    expect_rank("R", node.shape(2), 3);
    steps = x[batch_first ? 1 : 0];
    batch = x[batch_first ? 0 : 1];
    inputs = x[2];
    // Quantised weights are stored transposed.
    const bool is_quantized = node.input_type(1) != node.input_type(0);
    const auto weights = [&](Index depth) {
      return is_quantized ? Shape{directions, depth, width} : Shape{directions, width, depth};
    };
    hidden = node.attribute<Index>("hidden_size", node.shape(2)[is_quantized ? 1 : 2]);
    width = checked_multiply(gates, hidden);
    expect_shape("W", node.shape(1), weights(inputs));
    expect_shape("R", node.shape(2), weights(hidden));
    if (node.has_input(3)) expect_shape("B", node.shape(3), {directions, 2 * width});
    if (node.has_input(4)) expect_shape("sequence_lens", node.shape(4), {batch});
    if (node.has_input(5)) expect_shape("initial_h", node.shape(5), state_shape());
  }

  Shape state_shape() const {
    return batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  }

  void set_outputs(ShapeContext& node) const {
    node.set_output(0, batch_first ? Shape{batch, steps, directions, hidden}
                                   : Shape{steps, directions, batch, hidden});
    for (Index i = 1; i < node.output_count(); ++i) node.set_output(i, state_shape());
  }

  void check_length(Index length) const {
    if (length < 0 || length > steps)
      fail("sequence_lens must be from 0 to ", steps, ", found ", length);
  }

  Index x_row(Index time, Index item) const {
    return batch_first ? item * steps + time : time * batch + item;
  }
  Index state_at(Index direction, Index item) const {
    return (batch_first ? item * directions + direction : direction * batch + item) * hidden;
  }
  Index y_at(Index time, Index direction, Index item) const {
    return (batch_first ? (item * steps + time) * directions + direction
                        : (time * directions + direction) * batch + item) *
           hidden;
  }

  bool batch_first;
  Index directions;
  Index steps;
  Index batch;
  Index inputs;
  Index hidden;
  Index width;  // of all the gates side by side
};

}  // namespace tenon::ops::inline TENON_ABI::detail
