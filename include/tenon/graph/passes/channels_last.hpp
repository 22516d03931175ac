// Moves convolutions to channels-last layout, and keeps the pooling and elementwise nodes after
// them there. The layout is never a hidden property of a tensor: every change is a Transpose node,
// and those that nothing reads are left for `remove_dead_nodes`.
#pragma once

#include <tenon/graph/passes/pass.hpp>
#include <utility>

namespace tenon::detail {

class ChannelsLastRewrite {
 public:
  ChannelsLastRewrite(Graph& graph, const PassContext& context)
      : graph_{graph}, context_{context}, twins_(graph.values.size()) {}

  void run() {
    const std::vector<KernelMatch> matches = bind_graph(graph_, context_.table);
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      Node& node = nodes[i];
      const Index rank = rank_to_convert(node, *matches[i].entry);
      if (rank == 0) {
        graph_.nodes.push_back(std::move(node));
      } else {
        convert(std::move(node), rank, matches[i].entry->schema.is(Trait::elementwise));
      }
    }
  }

 private:
  // The same value in channels-last layout.
  struct Twin {
    ValueId id = no_value;
    Index rank = 0;
    bool native = false;  // computed in that layout, not transposed into it
  };

  static std::string internal_name(const Node& node) {
    return node.is("Conv") ? "FusedConv" : "ChannelsLast" + node.op_type;
  }

  bool can_transpose(ValueId id) const {
    return context_.holds(graph_, "", "Transpose", {graph_.values[id].type});
  }

  // The rank of the node's output if it should move, and otherwise zero.
  Index rank_to_convert(const Node& node, const OperatorEntry& entry) const {
    const auto omitted = [](ValueId id) { return id == no_value; };
    if (entry.replaces || node.inputs.empty() || omitted(node.inputs[0]) ||
        omitted(node.outputs[0]))
      return 0;
    if (!std::all_of(node.outputs.begin() + 1, node.outputs.end(), omitted)) return 0;
    if (entry.schema.is(Trait::elementwise))
      return can_transpose(node.outputs[0]) ? elementwise_rank(node) : 0;
    const DataType type = graph_.values[node.inputs[0]].type;
    if (node.is("Conv") && can_transpose(node.inputs[0]) &&
        context_.holds(graph_, internal_domain, internal_name(node), {type, type})) {
      const Value& weights = graph_.values[node.inputs[1]];
      const Index rank = weights.is_constant() ? weights.initializer.shape().rank() : 0;
      return rank >= 3 ? rank : 0;
    }
    const Twin& twin = twins_[node.inputs[0]];
    const bool is_pool = node.is("MaxPool") || node.is("AveragePool");
    return is_pool && twin.native &&
                   context_.holds(graph_, internal_domain, internal_name(node), {type})
               ? twin.rank
               : 0;
  }

  // Every input must be channels-last already, or a constant that broadcasts within their rank.
  Index elementwise_rank(const Node& node) const {
    Index rank = 0;
    Index constant_rank = 0;
    for (const ValueId id : node.inputs) {
      if (id == no_value) continue;
      const Value& value = graph_.values[id];
      if (value.is_constant() && can_transpose(id)) {
        constant_rank = std::max(constant_rank, value.initializer.shape().rank());
      } else if (!twins_[id].native || (rank != 0 && rank != twins_[id].rank)) {
        return 0;
      } else {
        rank = twins_[id].rank;
      }
    }
    return constant_rank <= rank ? rank : 0;
  }

  void convert(Node node, Index rank, bool elementwise) {
    for (ValueId& id : std::span{node.inputs}.first(elementwise ? node.inputs.size() : 1)) {
      if (id != no_value) id = twin_of(id, rank, node);
    }
    if (!elementwise) {
      node.op_type = internal_name(node);
      node.domain = internal_domain;
      std::erase_if(node.attributes,
                    [](const Attribute& one) { return one.name == "storage_order"; });
    }
    const ValueId original = node.outputs[0];
    node.outputs = {new_twin(original, rank, true)};
    std::vector<Index> back{0, rank - 1};
    for (Index axis = 1; axis < rank - 1; ++axis) back.push_back(axis);
    Node restore =
        transpose(node, "/to_channels_first", node.outputs[0], original, std::move(back));
    graph_.nodes.push_back(std::move(node));
    graph_.nodes.push_back(std::move(restore));
  }

  ValueId twin_of(ValueId id, Index rank, const Node& reader) {
    if (twins_[id].rank == rank) return twins_[id].id;
    ValueId source = id;
    if (const Tensor constant = graph_.values[id].initializer; graph_.values[id].is_constant()) {
      if (constant.size() == 1) return id;
      Shape shape = Shape::filled(std::max<Index>(rank - constant.shape().rank(), 0), 1);
      shape.append(constant.shape().dims());
      const Tensor reshaped = Tensor::adopt(constant.type(), shape, constant.data(),
                                            std::make_shared<Tensor>(constant));
      source =
          graph_.add_value({{graph_.values[id].name + "/reshaped", constant.type()}, reshaped});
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
  std::vector<Twin> twins_;  // by original value
};

inline void use_channels_last(Graph& graph, const PassContext& context) {
  const auto is_conv = [](const Node& node) { return node.is("Conv"); };
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), is_conv) &&
      context.is_untouched("Transpose")) {
    ChannelsLastRewrite{graph, context}.run();
  }
}

}  // namespace tenon::detail
