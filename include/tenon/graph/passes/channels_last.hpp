// Moves convolutions to channels-last layout, and keeps the pooling and elementwise nodes after
// them there. The layout is never a hidden property of a tensor: every change is a Transpose node,
// and those that nothing reads are left for `remove_dead_nodes`.
#pragma once

#include <numeric>
#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>
#include <utility>

namespace tenon::detail {

class ChannelsLastRewrite {
 public:
  explicit ChannelsLastRewrite(BoundGraph& graph)
      : graph_{graph}, variants_(graph.graph().values.size()) {}

  void run() {
    const std::vector<NodeId> nodes = graph_.nodes();
    std::for_each(nodes.rbegin(), nodes.rend(), [&](NodeId id) {
      const Node& node = graph_.node(id);
      if (graph_.rules(id).filters_input >= 0 || meets_filters(node))
        node.for_each_use([&](ValueId input) { variants_[input].meets_filters = true; });
    });
    for (const NodeId id : nodes) graph_.is(id, "Transpose") ? absorb(id) : convert(id);
  }

 private:
  // The same value in channels-last layout.
  struct Variant {
    ValueId id = no_value;
    Index rank = 0;
    bool native = false;         // computed in that layout, not transposed into it
    bool meets_filters = false;  // it, or something computed from it, goes into a convolution
  };

  bool meets_filters(const Node& node) const {
    return std::any_of(node.outputs.begin(), node.outputs.end(),
                       [&](ValueId id) { return id != no_value && variants_[id].meets_filters; });
  }

  static std::vector<Index> order_to_channels_first(Index rank) {
    std::vector<Index> order{0, rank - 1};
    for (Index axis = 1; axis < rank - 1; ++axis) order.push_back(axis);
    return order;
  }

  // A model's own changes of layout cancel against those of this pass.
  void absorb(NodeId id) {
    Node node = graph_.node(id);
    const auto given = read_attribute<Ints>(node.attributes, "perm");
    const Index rank = std::ssize(given);
    const ValueId output = node.outputs[0];
    if (rank < 3 || output == no_value) return;
    std::vector<Index> order(given.begin(), given.end());
    std::vector<Index> same(rank);
    std::iota(same.begin(), same.end(), 0);
    if (!std::is_permutation(order.begin(), order.end(), same.begin())) return;
    const std::vector<Index> back = order_to_channels_first(rank);
    if (const Variant source = variants_[node.inputs[0]]; source.native && source.rank == rank) {
      for (Index& axis : order) axis = back[axis];
      node.inputs[0] = source.id;
      node.set({"perm", order});
      graph_.replace(id, node);
      if (order == same && graph_.forward(output, source.id)) return;
    }
    if (order == back && variants_[output].meets_filters)
      variants_[output] = {node.inputs[0], rank, true, true};
  }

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
    if (rule != nullptr &&
        !(rule({graph_, node, rank, meets_filters(node)}) && graph_.can_run(node)))
      return;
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
    const std::vector<Index> back = order_to_channels_first(rank);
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
    const ValueId variant = graph_.add_value({{value.name + "/channels_last", value.type}});
    variants_.resize(variant + 1);
    variants_[id] = {variant, rank, native, variants_[id].meets_filters};
    return variant;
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
  std::vector<Variant> variants_;  // by value
};

inline void use_channels_last(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  ChannelsLastRewrite{graph}.run();
}

}  // namespace tenon::detail
