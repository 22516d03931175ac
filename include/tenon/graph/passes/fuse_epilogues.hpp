// A product or a convolution, then a bias, an Add, and a clamp or an activation become one node,
// where each step is the only reader of the one before.
#pragma once

#include <limits>
#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

class EpilogueFusion {
 public:
  EpilogueFusion(Graph& graph, const PassContext& context)
      : graph_{graph},
        context_{context},
        uses_{graph.use_counts()},
        producers_{sole_producers(graph)} {}

  // The fused node takes the last step's place, so all that it reads is ready.
  void run() {
    std::vector<bool> dropped(graph_.nodes.size());
    for (Node& step : graph_.nodes) {
      const bool is_add = context_.is_standard(step, "Add");
      for (std::size_t side = 0; side < std::min<std::size_t>(step.inputs.size(), is_add ? 2 : 1);
           ++side) {
        const ValueId sums = step.inputs[side];
        if (sums == no_value || producers_[sums] < 0 || uses_[sums] != 1) continue;
        std::optional<Node> fused = open_form(graph_.nodes[producers_[sums]]);
        if (!fused || !(is_add ? add(*fused, step.inputs[1 - side]) : activate(*fused, step)) ||
            !context_.holds(graph_, *fused))
          continue;
        dropped[producers_[sums]] = true;
        fused->outputs = step.outputs;
        step = std::move(*fused);
        break;
      }
    }
    drop_nodes(graph_, dropped);
  }

 private:
  // In each fused operator, W or B is the second input, the bias the third, and Z the last.
  static constexpr std::size_t bias = 2;

  static bool is_internal(const Node& node, std::string_view op_type) {
    return node.domain == internal_domain && node.op_type == op_type;
  }

  // Zero unless B is a constant matrix.
  Index columns(const Node& product) const {
    const Value& b = graph_.values[product.inputs[1]];
    if (!b.is_constant() || b.initializer.shape().rank() != 2) return 0;
    return b.initializer.shape()[read_attribute(product.attributes, "transB", false) ? 0 : 1];
  }

  bool is_bias(const Node& product, ValueId id) const {
    return graph_.values[id].is_constant() &&
           graph_.values[id].initializer.shape() == Shape{columns(product)};
  }

  // The node as a fused one with all its inputs, if that can take another step.
  std::optional<Node> open_form(const Node& node) const {
    const bool is_quantized = is_internal(node, "QuantizedMatMul");
    const bool is_plain =
        context_.is_standard(node, "MatMul") || context_.is_standard(node, "Gemm");
    if (!is_quantized && !is_plain && !is_internal(node, "FusedConv") &&
        !is_internal(node, "FusedMatMul"))
      return {};
    for (const char* name : {"min", "max", "activation", "beta", "transA"}) {
      if (find_attribute(node.attributes, name) != nullptr) return {};
    }
    Node fused = node;
    fused.inputs.resize(is_quantized ? 8 : 4, no_value);
    if (!is_plain) return fused;
    if (columns(node) == 0 ||
        (fused.inputs[bias] != no_value && !is_bias(node, fused.inputs[bias])))
      return {};
    fused.domain = internal_domain;
    fused.op_type = "FusedMatMul";
    return fused;
  }

  bool add(Node& fused, ValueId addend) const {
    if (fused.inputs.back() != no_value) return false;
    (fused.inputs[bias] == no_value && columns(fused) > 0 && is_bias(fused, addend)
         ? fused.inputs[bias]
         : fused.inputs.back()) = addend;
    return true;
  }

  bool activate(Node& fused, const Node& step) const {
    const std::optional<Attributes> attributes = activation_attributes(step);
    if (attributes)
      fused.attributes.insert(fused.attributes.end(), attributes->begin(), attributes->end());
    return attributes.has_value();
  }

  std::optional<Attributes> activation_attributes(const Node& node) const {
    const auto named = [](const char* name) { return Attributes{{"activation", name}}; };
    if (is_internal(node, "FusedSilu")) return named("Silu");
    if (is_internal(node, "FusedGelu"))
      return named(read_attribute(node.attributes, "by_tanh", false) ? "GeluTanh" : "Gelu");
    if (!context_.is_standard(node, node.op_type)) return {};
    if (node.is("Relu")) return Attributes{{"min", 0.0F}};
    if (node.is("Clip")) return clip_limits(node);
    if (node.is("HardSwish")) return named("HardSwish");
    if (node.is("LeakyRelu"))
      return Attributes{{"activation", "LeakyRelu"},
                        {"slope", read_attribute(node.attributes, "alpha", 0.01F)}};
    if (!node.is("Gelu")) return {};
    const auto form = read_attribute<std::string_view>(node.attributes, "approximate", "none");
    if (form != "none" && form != "tanh") return {};
    return named(form == "tanh" ? "GeluTanh" : "Gelu");
  }

  std::optional<Attributes> clip_limits(const Node& clip) const {
    // Opsets before 11 keep them in attributes.
    Attributes limits{
        {"min", read_attribute(clip.attributes, "min", std::numeric_limits<float>::lowest())},
        {"max", read_attribute(clip.attributes, "max", std::numeric_limits<float>::max())}};
    for (std::size_t i = 1; i < clip.inputs.size(); ++i) {
      if (clip.inputs[i] == no_value) continue;
      const Value& limit = graph_.values[clip.inputs[i]];
      if (!is_single_constant(graph_, clip.inputs[i]) || limit.type != type_of<float>) return {};
      limits[i - 1].value = limit.initializer.view<float>()[0];
    }
    return limits;
  }

  Graph& graph_;
  const PassContext& context_;
  std::vector<int> uses_;
  std::vector<int> producers_;
};

inline void fuse_epilogues(Graph& graph, const PassContext& context) {
  EpilogueFusion{graph, context}.run();
}

}  // namespace tenon::detail
