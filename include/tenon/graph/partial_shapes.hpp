// What can be known of shapes while some dimensions are free: fixed shapes, and else ranks.
#pragma once

#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

struct Rank {
  Index least = 0;
  bool exact = false;

  bool is(Index rank) const { return exact && least == rank; }
  Rank plus(Index axes) const { return {std::max<Index>(least + axes, 0), exact}; }
};

inline bool is_any_of(const Node& node, std::initializer_list<std::string_view> op_types) {
  return node.domain.empty() &&
         std::find(op_types.begin(), op_types.end(), node.op_type) != op_types.end();
}

class PartialShapes {
 public:
  PartialShapes(const Graph& graph, std::span<const KernelMatch> matches)
      : graph_{graph}, fixed_{graph}, ranks_(graph.values.size()) {
    for (const ValueId id : graph.inputs) {
      const Value& input = graph.values[id];
      if (input.dimensions && input.type.is_tensor())
        ranks_[id] = {std::ssize(*input.dimensions), true};
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const Node& node = graph.nodes[i];
      const OperatorEntry& entry = *matches[i].entry;
      if (!fixed_.infer(node, entry) && !entry.replaces && !node.inputs.empty()) infer(node, entry);
    }
  }

  const FixedShapes& fixed() const { return fixed_; }

  Rank rank(ValueId id) const {
    if (id == no_value) return {0, true};
    if (id >= std::ssize(ranks_)) return {};
    const Shape* shape = fixed_.slot(id).shape;
    return shape != nullptr ? Rank{shape->rank(), true} : ranks_[id];
  }

 private:
  void infer(const Node& node, const OperatorEntry& entry) {
    if (node.is("Shape") && rank(node.inputs[0]).exact && rank(node.inputs[0]).least <= max_rank) {
      // Any shape of the right rank gives the result's length.
      const Shape stand_in = Shape::filled(rank(node.inputs[0]).least, 1);
      const std::array slots{Slot{graph_.values[node.inputs[0]].type, &stand_in, 1},
                             Slot{type_of<Index>}};
      Shape length;
      infer_shapes(entry.shape, node.attributes, {slots.data(), 1, 1}, {&length, 1});
      return fixed_.set(node.outputs[0], length);
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      if (id == no_value) continue;
      ranks_[id] = i > 0 && node.is("DynamicQuantizeLinear") ? Rank{0, true}
                                                             : output_rank(node, entry.schema);
      if (ranks_[id].is(0)) fixed_.set(id, {});
    }
  }

  Rank output_rank(const Node& node, const Schema& schema) const {
    const Rank first = rank(node.inputs[0]);
    const ValueId second = node.inputs.size() > 1 ? node.inputs[1] : no_value;
    // An empty list may be joined to a tensor of any rank.
    if (node.is("Concat") && (first.least > 1 || is_filled(node.inputs[0]))) return first;
    if (schema.is(Trait::elementwise) || node.is("Concat")) {
      Rank widest = first;
      for (const ValueId id : node.inputs) widest = broadcast(widest, rank(id));
      return widest;
    }
    if (is_any_of(node, {"AveragePool",
                         "Conv",
                         "ConvInteger",
                         "ConvTranspose",
                         "CumSum",
                         "DepthToSpace",
                         "DequantizeLinear",
                         "DynamicQuantizeLinear",
                         "GlobalAveragePool",
                         "GlobalMaxPool",
                         "GridSample",
                         "GroupNormalization",
                         "Identity",
                         "InstanceNormalization",
                         "LayerNormalization",
                         "LogSoftmax",
                         "MaxPool",
                         "Pad",
                         "QLinearConv",
                         "QuantizeLinear",
                         "Resize",
                         "RMSNormalization",
                         "RotaryEmbedding",
                         "ScatterElements",
                         "ScatterND",
                         "Slice",
                         "Softmax",
                         "Split",
                         "Tile",
                         "Trilu"}) ||
        (node.is("BatchNormalization") && node.outputs.size() == 1) ||
        (node.domain == "com.microsoft" &&
         (node.op_type == "MatMulNBits" || node.op_type == "RotaryEmbedding")))
      return first;
    if (is_any_of(node, {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}))
      return read_attribute(node.attributes, "keepdims", true) ? first : Rank{};
    if (is_any_of(node, {"MatMul", "MatMulInteger"}))
      return std::min(first.least, rank(second).least) >= 2 ? broadcast(first, rank(second))
                                                            : Rank{};
    if (is_any_of(node, {"Flatten", "Gemm"})) return {2, true};
    if (is_any_of(node, {"Range", "Shape"})) return {1, true};
    if (node.is("Transpose")) return listed(node, "perm").exact ? listed(node, "perm") : first;
    if (node.is("Gather"))
      return {std::max<Index>(first.least - 1, 0) + rank(second).least,
              first.exact && rank(second).exact};
    if (node.is("Reshape")) return second == no_value ? listed(node, "shape") : length(second);
    if (node.is("ConstantOfShape")) return length(node.inputs[0]);
    if (node.is("Expand")) return broadcast(first, length(second));
    if (is_any_of(node, {"Squeeze", "Unsqueeze"})) {
      const Rank axes = second == no_value ? listed(node, "axes") : length(second);
      if (axes.exact && axes.least > 0)
        return first.plus(node.is("Squeeze") ? -axes.least : axes.least);
    }
    return {};
  }

  bool is_filled(ValueId id) const { return fixed_.slot(id).size > 0; }

  static Rank broadcast(Rank a, Rank b) { return {std::max(a.least, b.least), a.exact && b.exact}; }

  static Rank listed(const Node& node, std::string_view name) {
    return {std::ssize(read_attribute<Ints>(node.attributes, name)),
            find_attribute(node.attributes, name) != nullptr};
  }

  Rank length(ValueId list) const {
    const Slot slot = fixed_.slot(list);
    return slot.shape != nullptr && slot.size <= max_rank ? Rank{slot.size, true} : Rank{};
  }

  const Graph& graph_;
  FixedShapes fixed_;
  std::vector<Rank> ranks_;
};

}  // namespace tenon::detail
