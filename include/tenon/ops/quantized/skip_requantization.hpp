// A node that only picks or moves elements, between a DequantizeLinear and a QuantizeLinear that
// undoes it, works on the bytes themselves.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <tenon/core/build.hpp>
#include <tenon/graph/rules.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Whether both nodes have the same single positive scale, and the same zero point.
inline bool quantize_alike(const GraphEditor& graph, const Node& a, const Node& b) {
  const auto is_same = [&](Index input) {
    if (!graph.is_single_constant(a.input(input)) || !graph.is_single_constant(b.input(input)))
      return false;
    const Tensor& ours = *graph.constant(a.input(input));
    const Tensor& theirs = *graph.constant(b.input(input));
    return ours.type() == theirs.type() &&
           std::memcmp(ours.data(), theirs.data(), ours.bytes()) == 0;
  };
  const Value& scale = graph.value(a.inputs[1]);
  return is_same(1) && is_same(2) && scale.type == type_of<float> &&
         scale.initializer.view<float>()[0] > 0;
}

inline void skip_requantization(GraphEditor& graph) {
  constexpr std::array pickers{"Flatten", "MaxPool",   "Reshape",
                               "Squeeze", "Transpose", "Unsqueeze"};
  for (const NodeId last : graph.nodes()) {
    if (!graph.is(last, "QuantizeLinear") || graph.uses(graph.node(last).inputs[0]) != 1) continue;
    const NodeId middle = graph.producer(graph.node(last).inputs[0]);
    if (std::none_of(pickers.begin(), pickers.end(),
                     [&](const char* name) { return graph.is(middle, name); }))
      continue;
    const ValueId real = graph.node(middle).inputs[0];
    const NodeId first = graph.producer(real);
    if (!graph.is(first, "DequantizeLinear") ||
        !quantize_alike(graph, graph.node(first), graph.node(last)))
      continue;
    Node direct = graph.node(middle);
    direct.inputs[0] = graph.node(first).inputs[0];
    direct.outputs = graph.node(last).outputs;
    if (types<std::int8_t, std::uint8_t>.contains(graph.value(direct.inputs[0]).type) &&
        graph.value(real).type == type_of<float> && graph.can_run(direct))
      graph.replace(last, std::move(direct));
  }
}

}  // namespace tenon::ops::inline TENON_ABI::detail
