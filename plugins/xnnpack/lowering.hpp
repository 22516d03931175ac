// Builds a `Program`, and keeps track of which of ONNX's values exist in which layout.
#pragma once

#include <deque>
#include <span>
#include <tenon/graph/graph.hpp>

#include "program.hpp"

namespace xnnpack {

// XNNPACK's convolutions and pools take images with their channels last.
enum class Layout : std::uint8_t { plain, channels_last };

class Lowering {
 public:
  using Id = tenon::ValueId;

  Lowering(const tenon::Graph& graph, std::span<const Tensor> inputs);

  const tenon::Graph& graph() const { return graph_; }
  const Shape& shape(Id id) const { return values_[id].shape; }
  // A constant's elements, or those of an input that is not float.
  const Tensor& elements(Id id) const { return values_[id].known; }
  // The layout in which the value was computed.
  Layout layout(Id id) const { return values_[id].layout; }

  // A value that the graph lacks, for a step of one of its nodes.
  Id add_value(Tensor constant = {});
  // The same elements in another shape.
  Id reshaped(Id id, const Shape& shape);
  // Makes `id` another name for `other`.
  void alias(Id id, Id other) { values_[id] = Value{values_[other]}; }

  int operand(Id id, Layout layout);
  void add_step(std::vector<int> inputs, Id output, const Shape& shape, Layout layout,
                Define define, Index pointers = 0);

  Program finish() &&;

 private:
  struct Value {
    Shape shape{};
    Tensor known{};
    Layout layout = Layout::plain;
    std::array<int, 2> operands{-1, -1};  // by layout
  };

  int add_operand(const Shape& shape, Tensor constant = {});
  int add_reshape(int from, const Shape& shape);

  const tenon::Graph& graph_;
  std::deque<Value> values_;
  Program program_;
};

}  // namespace xnnpack
