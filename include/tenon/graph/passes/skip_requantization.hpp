#pragma once

#include <tenon/graph/partial_shapes.hpp>

namespace tenon::detail {

// Whether both nodes have one and the same positive scale, and the same zero point.
inline bool quantize_alike(const Graph& graph, const Node& a, const Node& b) {
  const auto is_same = [&](std::size_t input) {
    if (std::min(a.inputs.size(), b.inputs.size()) <= input ||
        !is_single_constant(graph, a.inputs[input]) || !is_single_constant(graph, b.inputs[input]))
      return false;
    const Tensor& ours = graph.values[a.inputs[input]].initializer;
    const Tensor& theirs = graph.values[b.inputs[input]].initializer;
    return ours.type() == theirs.type() &&
           std::memcmp(ours.data(), theirs.data(), ours.bytes()) == 0;
  };
  const Value& scale = graph.values[a.inputs[1]];
  return is_same(1) && is_same(2) && scale.type == type_of<float> &&
         scale.initializer.view<float>()[0] > 0;
}

// A node that only picks or moves elements, between a DequantizeLinear and a QuantizeLinear that
// undoes it, works on the bytes themselves.
inline void skip_requantization(Graph& graph, const PassContext& context) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<int> producers = sole_producers(graph);
  for (Node& last : graph.nodes) {
    if (!context.is_standard(last, "QuantizeLinear") || producers[last.inputs[0]] < 0 ||
        uses[last.inputs[0]] != 1)
      continue;
    const Node& middle = graph.nodes[producers[last.inputs[0]]];
    if (!is_any_of(middle,
                   {"Flatten", "MaxPool", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}) ||
        !context.is_untouched(middle.op_type) || producers[middle.inputs[0]] < 0)
      continue;
    const Node& first = graph.nodes[producers[middle.inputs[0]]];
    if (!context.is_standard(first, "DequantizeLinear") || !quantize_alike(graph, first, last))
      continue;
    Node direct = middle;
    direct.inputs[0] = first.inputs[0];
    direct.outputs = last.outputs;
    if (types<std::int8_t, std::uint8_t>.contains(graph.values[first.inputs[0]].type) &&
        graph.values[first.outputs[0]].type == type_of<float> && context.holds(graph, direct))
      last = std::move(direct);
  }
}

}  // namespace tenon::detail
