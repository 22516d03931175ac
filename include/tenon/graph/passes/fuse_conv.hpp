#pragma once

#include <limits>
#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

// The `min` and `max` attributes that stand for a Relu or a Clip with constant limits.
inline std::optional<Attributes> clamp_attributes(const Graph& graph, const Node& node,
                                                  const PassContext& context) {
  if (context.is_standard(node, "Relu")) return Attributes{{"min", 0.0F}};
  if (!context.is_standard(node, "Clip")) return std::nullopt;
  // Opsets before 11 keep them in attributes.
  Attributes limits{
      {"min", read_attribute(node.attributes, "min", std::numeric_limits<float>::lowest())},
      {"max", read_attribute(node.attributes, "max", std::numeric_limits<float>::max())}};
  for (std::size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == no_value) continue;
    const Value& limit = graph.values[node.inputs[i]];
    if (!limit.is_constant() || limit.initializer.size() != 1) return std::nullopt;
    limits[i - 1].value = limit.initializer.view<float>()[0];
  }
  return limits;
}

// FusedConv, then an Add, then a Relu or Clip, become one node, where each step is the only reader
// of the one before. The fused node takes the last one's place, so all that it reads is ready.
inline void fuse_conv(Graph& graph, const PassContext& context) {
  constexpr std::size_t residual = 3;
  const std::vector<int> uses = graph.use_counts();
  std::vector<int> open_conv(graph.values.size(),
                             -1);  // by value: its producer, if that can take more
  std::vector<bool> dropped(graph.nodes.size());

  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& node = graph.nodes[i];
    const auto absorb = [&](int conv) {
      graph.nodes[conv].outputs = node.outputs;
      node = std::move(graph.nodes[conv]);
      dropped[conv] = true;
    };
    if (context.is_standard(node, "Add")) {
      for (const int side : {0, 1}) {
        const int conv = open_conv[node.inputs[side]];
        if (conv < 0 || graph.nodes[conv].inputs.size() > residual) continue;
        graph.nodes[conv].inputs.resize(residual, no_value);
        graph.nodes[conv].inputs.push_back(node.inputs[1 - side]);
        absorb(conv);
        break;
      }
    } else if (!node.inputs.empty() && node.inputs[0] != no_value &&
               open_conv[node.inputs[0]] >= 0) {
      if (const std::optional<Attributes> limits = clamp_attributes(graph, node, context)) {
        absorb(open_conv[node.inputs[0]]);
        node.attributes.insert(node.attributes.end(), limits->begin(), limits->end());
      }
    }
    if (node.domain != internal_domain || node.op_type != "FusedConv") continue;
    const bool clamped = find_attribute(node.attributes, "min") != nullptr;
    if (!clamped && uses[node.outputs[0]] == 1) open_conv[node.outputs[0]] = i;
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
