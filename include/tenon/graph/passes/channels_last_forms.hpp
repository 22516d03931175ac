// How each operator that is not elementwise is written for a channels-last input.
#pragma once

#include <tenon/graph/partial_shapes.hpp>

namespace tenon::detail {

// For a convolution, its weights. It goes channels-last whatever its input is.
inline ValueId convolution_weights(const Node& node) {
  if (is_any_of(node, {"Conv", "ConvTranspose"})) return node.inputs[1];
  const bool is_quantized =
      node.is("QLinearConv") || (node.domain == internal_domain && node.op_type == "QuantizedConv");
  return is_quantized ? node.inputs[3] : no_value;
}

class ChannelsLastForm {
 public:
  ChannelsLastForm(Graph& graph, Index rank) : graph_{graph}, rank_{rank} {}

  // Rewrites all but the data inputs and the outputs. Returns false if there is no such form.
  bool rewrite(Node& node) const {
    if (is_any_of(node, {"AveragePool", "Conv", "ConvTranspose", "GlobalAveragePool", "MaxPool"})) {
      std::erase_if(node.attributes,
                    [](const Attribute& one) { return one.name == "storage_order"; });
      node.op_type = node.is("Conv") ? "FusedConv" : "ChannelsLast" + node.op_type;
      node.domain = internal_domain;
      return std::all_of(node.outputs.begin() + 1, node.outputs.end(),
                         [](ValueId id) { return id == no_value; });
    }
    if (node.is("QLinearConv")) {
      node.op_type = "QuantizedConv";
      node.domain = internal_domain;
    }
    if (convolution_weights(node) != no_value ||
        (node.domain == "com.microsoft" && node.op_type == "QLinearGlobalAveragePool")) {
      const bool was_first = !read_attribute(node.attributes, "channels_last", false);
      set_attribute(node, {"channels_last", 1});
      return was_first;
    }
    if (is_any_of(node, {"DequantizeLinear", "QuantizeLinear"}))
      return is_single_constant(graph_, node.inputs[1]) &&
             find_attribute(node.attributes, "block_size") == nullptr;
    if (is_any_of(node, {"Concat", "Split"})) return move_axis(node, 0);
    if (node.is("Softmax")) return opset_of(graph_, node) >= 13 && move_axis(node, -1);
    if (is_any_of(node, {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"}))
      return read_attribute(node.attributes, "keepdims", true) && move_axes(node, 1);
    if (node.is("Slice")) return move_axes(node, 3);
    if (node.is("Pad"))
      return node.inputs.size() > 3 && node.inputs[3] != no_value ? move_axes(node, 3)
                                                                  : move_list(node, 1, 2);
    return node.is("Resize") &&
           (find_attribute(node.attributes, "axes") != nullptr ? move_axes(node, node.inputs.size())
                                                               : move_sizes(node));
  }

 private:
  bool is_axis(Index axis) const { return axis >= -rank_ && axis < rank_; }

  Index moved(Index axis) const {
    axis = (axis + rank_) % rank_;
    return axis == 1 ? rank_ - 1 : std::max<Index>(axis - 1, 0);
  }

  bool move_axis(Node& node, Index fallback) const {
    const auto axis = read_attribute<Index>(node.attributes, "axis", fallback);
    if (is_axis(axis)) set_attribute(node, {"axis", moved(axis)});
    return is_axis(axis);
  }

  bool move_axes(Node& node, std::size_t input) const {
    const std::optional<Shape> axes = constant_axes(graph_, node, input);
    if (!axes ||
        !std::all_of(axes->begin(), axes->end(), [&](Index axis) { return is_axis(axis); }))
      return false;
    Shape result;
    for (const Index axis : *axes) result.push_back(moved(axis));
    set_axes(graph_, node, input, result);
    return true;
  }

  // Resize's lists for a crop must be empty.
  bool move_sizes(Node& node) const {
    for (std::size_t input = 1; input < node.inputs.size(); ++input) {
      if (!move_list(node, input, 1)) return false;
    }
    return true;
  }

  // A constant that is empty, or is `rows` lists with an entry for each axis.
  bool move_list(Node& node, std::size_t input, Index rows) const {
    if (input >= node.inputs.size()) return false;
    ValueId& id = node.inputs[input];
    if (id == no_value) return true;
    const Tensor list = graph_.values[id].initializer;
    if (!graph_.values[id].is_constant() || (list.size() != 0 && list.size() != rows * rank_))
      return false;
    if (list.size() == 0) return true;
    Tensor rotated = list.clone();
    const auto at = [&](Index i) {
      return static_cast<std::byte*>(rotated.mutable_data()) + list.type().bytes(i);
    };
    for (Index first = 0; first < list.size(); first += rank_)
      std::rotate(at(first + 1), at(first + 2), at(first + rank_));
    id = add_constant(graph_, node, "/channels_last_list", rotated);
    return true;
  }

  Graph& graph_;
  Index rank_;
};

}  // namespace tenon::detail
