// Scales and shifts by channel go into the weights of the convolution before them.
#pragma once

#include <cmath>
#include <tenon/graph/partial_shapes.hpp>

namespace tenon::detail {

class ConvFolding {
 public:
  ConvFolding(Graph& graph, const PassContext& context)
      : graph_{graph},
        context_{context},
        shapes_{graph, bind_graph(graph, context.table)},
        uses_{graph.use_counts()},
        producers_{sole_producers(graph)} {}

  void run() {
    std::vector<bool> dropped(graph_.nodes.size());
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      Node& node = graph_.nodes[i];
      if (!is_any_of(node, {"Add", "BatchNormalization", "Mul"}) ||
          !context_.is_untouched(node.op_type))
        continue;
      for (int side = 0; side < (node.is("BatchNormalization") ? 1 : 2) && !dropped[i]; ++side)
        dropped[i] = fold(node, side);
      if (!dropped[i] && node.is("BatchNormalization")) make_depthwise(node);
    }
    drop_nodes(graph_, dropped);
  }

 private:
  // y = x * scale + shift
  struct Affine {
    std::vector<float> scale;
    std::vector<float> shift;
  };

  const Tensor* float_constant(ValueId id) const {
    const Value& value = graph_.values[id];
    return value.is_constant() && value.type == type_of<float> ? &value.initializer : nullptr;
  }

  std::optional<Affine> batch_norm(const Node& node, Index channels) const {
    if (node.outputs.size() != 1 || read_attribute(node.attributes, "training_mode", false) ||
        !read_attribute(node.attributes, "spatial", true))
      return {};
    std::array<const float*, 4> given{};
    for (std::size_t i = 0; i < given.size(); ++i) {
      const Tensor* values = float_constant(node.inputs[i + 1]);
      if (values == nullptr || values->shape() != Shape{channels}) return {};
      given[i] = values->view<float>().data();
    }
    const auto [scale, bias, mean, variance] = given;
    Affine affine;
    for (Index c = 0; c < channels; ++c) {
      const double factor = scale[c] / std::sqrt(double{variance[c]} +
                                                 read_attribute(node.attributes, "epsilon", 1e-5F));
      affine.scale.push_back(static_cast<float>(factor));
      affine.shift.push_back(static_cast<float>(bias[c] - mean[c] * factor));
    }
    return affine;
  }

  std::optional<Affine> arithmetic(const Node& node, ValueId operand, Index channels,
                                   Index rank) const {
    const Tensor* values = float_constant(operand);
    if (values == nullptr || values->shape().rank() > rank) return {};
    const Index channel_axis = values->shape().rank() - rank + 1;
    if (values->size() != 1 && (values->size() != channels || channel_axis < 0 ||
                                values->shape()[channel_axis] != channels))
      return {};
    Affine affine{std::vector(channels, 1.0F), std::vector(channels, 0.0F)};
    for (Index c = 0; c < channels; ++c)
      (node.is("Mul") ? affine.scale : affine.shift)[c] = values->view<float>()[c % values->size()];
    return affine;
  }

  bool fold(const Node& node, int side) {
    const ValueId sums = node.inputs[side];
    if (producers_[sums] < 0 || uses_[sums] != 1) return false;
    Node& conv = graph_.nodes[producers_[sums]];
    if (!is_any_of(conv, {"Conv", "ConvTranspose"}) || !context_.is_untouched(conv.op_type))
      return false;
    conv.inputs.resize(3, no_value);
    const Tensor* w = float_constant(conv.inputs[1]);
    const auto groups = read_attribute<Index>(conv.attributes, "group", 1);
    if (w == nullptr || w->shape().rank() < 3 || w->size() == 0 || groups < 1 ||
        w->shape()[0] % groups != 0)
      return false;
    const Shape shape = w->shape();
    const Index filters = conv.is("Conv") ? shape[0] : shape[1] * groups;
    const Tensor* bias = conv.inputs[2] == no_value ? nullptr : float_constant(conv.inputs[2]);
    if (conv.inputs[2] != no_value && (bias == nullptr || bias->shape() != Shape{filters}))
      return false;
    std::optional<Affine> affine =
        node.is("BatchNormalization")
            ? batch_norm(node, filters)
            : arithmetic(node, node.inputs[1 - side], filters, shape.rank());
    if (!affine || !std::all_of(affine->scale.begin(), affine->scale.end(),
                                [](float scale) { return std::isfinite(scale); }))
      return false;

    for (Index f = 0; f < filters && bias != nullptr; ++f)
      affine->shift[f] += bias->view<float>()[f] * affine->scale[f];
    if (!node.is("Add")) {
      Tensor scaled = w->clone();
      float* weight = scaled.mutable_view<float>().data();
      const Index taps = shape.count(2, shape.rank());
      for (Index i = 0; i < shape[0] * shape[1]; ++i, weight += taps) {
        const float scale =
            affine->scale[conv.is("Conv")
                              ? i / shape[1]
                              : i / shape[1] / (shape[0] / groups) * shape[1] + i % shape[1]];
        std::for_each_n(weight, taps, [scale](float& one) { one *= scale; });
      }
      // Freeing each as it is replaced keeps the weights from being held twice.
      if (--uses_[conv.inputs[1]] == 0) graph_.values[conv.inputs[1]].initializer = {};
      conv.inputs[1] = add(node, "/weights", scaled);
    }
    conv.inputs[2] = add(node, "/bias", Tensor::of({filters}, affine->shift));
    conv.outputs = {node.outputs[0]};
    producers_[node.outputs[0]] = producers_[sums];
    return true;
  }

  // As a convolution, it stays channels-last and absorbs the activation after it.
  void make_depthwise(Node& node) {
    const Rank rank = shapes_.rank(node.inputs[0]);
    const Tensor* scale = float_constant(node.inputs[1]);
    if (scale == nullptr || scale->size() == 0 || !rank.exact || rank.least < 3 || rank.least > 5 ||
        !context_.is_untouched("Conv") ||
        !context_.holds(graph_, "", "Conv", {type_of<float>, type_of<float>}))
      return;
    const Index channels = scale->size();
    const std::optional<Affine> affine = batch_norm(node, channels);
    if (!affine) return;
    Shape shape = Shape::filled(rank.least, 1);
    shape[0] = channels;
    node.inputs = {node.inputs[0], add(node, "/weights", Tensor::of(shape, affine->scale)),
                   add(node, "/bias", Tensor::of({channels}, affine->shift))};
    node.op_type = "Conv";
    node.attributes = {{"group", channels}};
  }

  ValueId add(const Node& cause, std::string_view suffix, const Tensor& values) {
    uses_.push_back(1);
    producers_.push_back(-1);
    return add_constant(graph_, cause, suffix, values);
  }

  Graph& graph_;
  const PassContext& context_;
  PartialShapes shapes_;
  std::vector<int> uses_;
  std::vector<int> producers_;
};

inline void fold_into_conv(Graph& graph, const PassContext& context) {
  const auto is_conv = [](const Node& node) { return is_any_of(node, {"Conv", "ConvTranspose"}); };
  if (std::any_of(graph.nodes.begin(), graph.nodes.end(), is_conv))
    ConvFolding{graph, context}.run();
}

}  // namespace tenon::detail
