// Moves convolutions to channels-last layout, and keeps the pooling and elementwise nodes after
// them there. The layout is never a hidden property of a tensor: every change is a Transpose node,
// and those that nothing reads are left for `remove_dead_nodes`.
#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>
#include <utility>

namespace tenon::detail {

class ChannelsLastRewrite {
 public:
  explicit ChannelsLastRewrite(BoundGraph& graph)
      : graph_{graph}, variants_(graph.graph().values.size()) {}

  void run() {
    for (const NodeId id : graph_.nodes()) convert(id);
  }

 private:
  // The same value in channels-last layout.
  struct Variant {
    ValueId id = no_value;
    Index rank = 0;
    bool native = false;  // computed in that layout, not transposed into it
  };

  // The rank of the node's data if it should move, and otherwise zero.
  Index rank_to_convert(NodeId id, std::span<const ValueId> data) const {
    if (const Index input = graph_.rules(id).filters_input; input >= 0) {
      const Tensor* filters = graph_.constant(graph_.node(id).input(input));
      return filters != nullptr && filters->shape().rank() >= 3 ? filters->shape().rank() : 0;
    }
    // One input must be channels-last already. The others have its rank, or are constants that
    // broadcast within it.
    Index rank = 0;
    for (const ValueId input : data)
      rank = input != no_value && variants_[input].native ? variants_[input].rank : rank;
    const auto fits = [&](ValueId input) {
      if (input == no_value) return true;
      if (variants_[input].native) return variants_[input].rank == rank;
      const Tensor* constant = graph_.constant(input);
      return graph_.rank(input) == rank ||
             (constant != nullptr && constant->shape().rank() < rank &&
              graph_.schema(id).is(Trait::elementwise));
    };
    return rank > 0 && std::all_of(data.begin(), data.end(), fits) ? rank : 0;
  }

  void convert(NodeId id) {
    const Schema& schema = graph_.schema(id);
    const auto rule = graph_.rules(id).channels_last;
    const bool is_elementwise = schema.is(Trait::elementwise);
    if ((rule == nullptr && !is_elementwise) || graph_.match(id).entry->replaces ||
        graph_.node(id).input(0) == no_value)
      return;
    const std::size_t data =
        is_elementwise || schema.input(0).is(Arg::variadic) ? graph_.node(id).inputs.size() : 1;
    const Index rank = rank_to_convert(id, std::span{graph_.node(id).inputs}.first(data));
    if (rank == 0) return;
    Node node = graph_.node(id);
    if (rule != nullptr && !(rule({graph_, node, rank}) && graph_.can_run(node))) return;
    const auto is_stuck = [&](ValueId value) {
      return value != no_value && !graph_.is_single_constant(value) &&
             !graph_.can_run(transpose(node, {}, value, no_value, {}));
    };
    if (std::any_of(node.inputs.data(), node.inputs.data() + data, is_stuck) ||
        std::any_of(node.outputs.begin(), node.outputs.end(), is_stuck))
      return;

    for (ValueId& input : std::span{node.inputs}.first(data)) {
      if (input != no_value) input = variant_of(input, rank, id);
    }
    const std::vector<ValueId> outputs = node.outputs;
    for (ValueId& output : node.outputs)
      output = output == no_value ? output : new_variant(output, rank, true);
    graph_.insert(id, node);
    std::vector<Index> back{0, rank - 1};
    for (Index axis = 1; axis < rank - 1; ++axis) back.push_back(axis);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] != no_value)
        graph_.insert(id, transpose(node, "/to_channels_first", node.outputs[i], outputs[i], back));
    }
    graph_.remove(id);
  }

  ValueId variant_of(ValueId id, Index rank, NodeId reader) {
    if (variants_[id].rank == rank) return variants_[id].id;
    ValueId source = id;
    if (const Tensor* constant = graph_.constant(id)) {
      if (constant->size() == 1) return id;
      Shape shape = Shape::filled(std::max<Index>(rank - constant->shape().rank(), 0), 1);
      shape.append(constant->shape().dims());
      source =
          graph_.add_value({{graph_.value(id).name + "/reshaped"}, constant->with_shape(shape)});
    }
    std::vector<Index> order{0};
    for (Index axis = 2; axis < rank; ++axis) order.push_back(axis);
    order.push_back(1);
    const ValueId variant = new_variant(id, rank, false);
    graph_.insert(reader, transpose(graph_.node(reader), "/to_channels_last", source, variant,
                                    std::move(order)));
    return variant;
  }

  ValueId new_variant(ValueId id, Index rank, bool native) {
    const Value& value = graph_.value(id);
    variants_[id] = {graph_.add_value({{value.name + "/channels_last", value.type}}), rank, native};
    return variants_[id].id;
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

  BoundGraph& graph_;
  std::vector<Variant> variants_;  // by original value
};

inline void use_channels_last(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  ChannelsLastRewrite{graph}.run();
}

}  // namespace tenon::detail
