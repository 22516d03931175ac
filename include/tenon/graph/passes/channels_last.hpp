// Moves convolutions to channels-last layout, and keeps the pooling and elementwise nodes after
// them there. The layout is never a hidden property of a tensor: every change is a Transpose node,
// and those that nothing reads are left for `remove_dead_nodes`.
#pragma once

#include <tenon/graph/passes/channels_last_forms.hpp>
#include <utility>

namespace tenon::detail {

class ChannelsLastRewrite {
 public:
  ChannelsLastRewrite(Graph& graph, const PassContext& context)
      : graph_{graph},
        context_{context},
        matches_{bind_graph(graph, context.table)},
        shapes_{graph, matches_},
        twins_(graph.values.size()) {}

  void run() {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!convert(nodes[i], *matches_[i].entry)) graph_.nodes.push_back(std::move(nodes[i]));
    }
  }

 private:
  // The same value in channels-last layout.
  struct Twin {
    ValueId id = no_value;
    Index rank = 0;
    bool native = false;  // computed in that layout, not transposed into it
  };

  bool can_transpose(ValueId id) const {
    return context_.holds(graph_, "", "Transpose", {graph_.values[id].type});
  }

  // The rank of the node's data if it should move, and otherwise zero.
  Index rank_to_convert(const Node& node, std::span<const ValueId> data) const {
    if (const ValueId w = convolution_weights(node); w != no_value) {
      const Index rank =
          graph_.values[w].is_constant() ? graph_.values[w].initializer.shape().rank() : 0;
      return rank >= 3 ? rank : 0;
    }
    // One input must be channels-last already. The others have its rank, or are constants that
    // broadcast within it.
    Index rank = 0;
    for (const ValueId id : data)
      rank = id != no_value && twins_[id].native ? twins_[id].rank : rank;
    const auto fits = [&](ValueId id) {
      if (id == no_value) return true;
      if (twins_[id].native) return twins_[id].rank == rank;
      const Rank own = shapes_.rank(id);
      return own.is(rank) ||
             (graph_.values[id].is_constant() && own.least < rank && !node.is("Concat"));
    };
    return std::all_of(data.begin(), data.end(), fits) ? rank : 0;
  }

  bool convert(const Node& original, const OperatorEntry& entry) {
    if (entry.replaces || original.inputs.empty() || original.inputs[0] == no_value) return false;
    const bool is_elementwise = entry.schema.is(Trait::elementwise);
    const std::size_t data = is_elementwise || original.is("Concat") ? original.inputs.size() : 1;
    const Index rank = rank_to_convert(original, std::span{original.inputs}.first(data));
    if (rank == 0) return false;
    Node node = original;
    if (!is_elementwise &&
        !(ChannelsLastForm{graph_, rank}.rewrite(node) && context_.holds(graph_, node)))
      return false;
    const auto is_stuck = [&](ValueId id) {
      return id != no_value && !is_single_constant(graph_, id) && !can_transpose(id);
    };
    if (std::any_of(node.inputs.data(), node.inputs.data() + data, is_stuck) ||
        std::any_of(node.outputs.begin(), node.outputs.end(), is_stuck))
      return false;

    for (ValueId& id : std::span{node.inputs}.first(data)) {
      if (id != no_value) id = twin_of(id, rank, node);
    }
    while (!node.outputs.empty() && node.outputs.back() == no_value) node.outputs.pop_back();
    for (ValueId& id : node.outputs) id = id == no_value ? id : new_twin(id, rank, true);
    graph_.nodes.push_back(node);
    std::vector<Index> back{0, rank - 1};
    for (Index axis = 1; axis < rank - 1; ++axis) back.push_back(axis);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != no_value)
        graph_.nodes.push_back(
            transpose(node, "/to_channels_first", node.outputs[i], original.outputs[i], back));
    }
    return true;
  }

  ValueId twin_of(ValueId id, Index rank, const Node& reader) {
    if (twins_[id].rank == rank) return twins_[id].id;
    ValueId source = id;
    if (const Tensor constant = graph_.values[id].initializer; graph_.values[id].is_constant()) {
      if (constant.size() == 1) return id;
      Shape shape = Shape::filled(std::max<Index>(rank - constant.shape().rank(), 0), 1);
      shape.append(constant.shape().dims());
      source = graph_.add_value(
          {{graph_.values[id].name + "/reshaped", constant.type()}, constant.with_shape(shape)});
    }
    std::vector<Index> order{0};
    for (Index axis = 2; axis < rank; ++axis) order.push_back(axis);
    order.push_back(1);
    const ValueId twin = new_twin(id, rank, false);
    graph_.nodes.push_back(transpose(reader, "/to_channels_last", source, twin, std::move(order)));
    return twin;
  }

  ValueId new_twin(ValueId id, Index rank, bool native) {
    const Value& value = graph_.values[id];
    twins_[id] = {graph_.add_value({{value.name + "/channels_last", value.type}}), rank, native};
    return twins_[id].id;
  }

  static Node transpose(const Node& cause, std::string_view suffix, ValueId from, ValueId to,
                        std::vector<Index> order) {
    return {.name = cause.name.empty() ? "" : text(cause.name, suffix),
            .op_type = "Transpose",
            .inputs = {from},
            .outputs = {to},
            .attributes = {{"perm", std::move(order)}},
            .position = cause.position};
  }

  Graph& graph_;
  const PassContext& context_;
  std::vector<KernelMatch> matches_;
  PartialShapes shapes_;
  std::vector<Twin> twins_;  // by original value
};

inline void use_channels_last(Graph& graph, const PassContext& context) {
  const auto is_conv = [](const Node& node) { return convolution_weights(node) != no_value; };
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), is_conv) &&
      context.is_untouched("Transpose")) {
    ChannelsLastRewrite{graph, context}.run();
  }
}

}  // namespace tenon::detail
