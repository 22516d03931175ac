// Folds per-channel scales and shifts into the weights and bias of the convolution before them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <tenon/core/build.hpp>
#include <tenon/graph/rules.hpp>
#include <vector>

namespace tenon::ops::inline TENON_ABI::detail {

class ConvFolding {
 public:
  explicit ConvFolding(GraphEditor& graph) : graph_{graph} {}

  void run() {
    const std::vector<NodeId> nodes = graph_.nodes();
    // Without a convolution, nothing would repay the change to channels-last.
    if (std::none_of(nodes.begin(), nodes.end(), [&](NodeId id) {
          return graph_.is(id, "Conv") || graph_.is(id, "ConvTranspose");
        }))
      return;
    for (const NodeId id : nodes) {
      if (graph_.is(id, "BatchNormalization") && !fold(id, 0)) make_depthwise(id);
      if ((graph_.is(id, "Add") || graph_.is(id, "Mul")) && !fold(id, 0)) fold(id, 1);
    }
  }

 private:
  // y = x * scale + shift
  struct Affine {
    std::vector<float> scale;
    std::vector<float> shift;
  };

  const Tensor* float_constant(ValueId id) const {
    const Tensor* values = graph_.constant(id);
    return values != nullptr && values->type() == type_of<float> ? values : nullptr;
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

  bool fold(NodeId id, int side) {
    const ValueId sums = graph_.node(id).inputs[side];
    const NodeId source = graph_.producer(sums);
    const bool is_transposed = graph_.is(source, "ConvTranspose");
    if (graph_.uses(sums) != 1 || !(is_transposed || graph_.is(source, "Conv"))) return false;
    const Node node = graph_.node(id);
    Node conv = graph_.node(source);
    conv.inputs.resize(3, no_value);
    const ValueId weights = conv.inputs[1];
    const Tensor* w = float_constant(weights);
    const auto groups = read_attribute<Index>(conv.attributes, "group", 1);
    if (w == nullptr || w->shape().rank() < 3 || w->size() == 0 || groups < 1 ||
        w->shape()[0] % groups != 0)
      return false;
    const Index rank = w->shape().rank();
    const Index filters = is_transposed ? w->shape()[1] * groups : w->shape()[0];
    const Tensor* bias = float_constant(conv.inputs[2]);
    if (conv.inputs[2] != no_value && (bias == nullptr || bias->shape() != Shape{filters}))
      return false;
    std::optional<Affine> affine = node.is("BatchNormalization")
                                       ? batch_norm(node, filters)
                                       : arithmetic(node, node.inputs[1 - side], filters, rank);
    const auto is_finite = [](float scale) { return std::isfinite(scale); };
    if (!affine || !std::all_of(affine->scale.begin(), affine->scale.end(), is_finite))
      return false;

    for (Index f = 0; f < filters && bias != nullptr; ++f)
      affine->shift[f] += bias->view<float>()[f] * affine->scale[f];
    if (!node.is("Add"))
      conv.inputs[1] =
          graph_.add_constant(node, "/weights", scaled(*w, affine->scale, is_transposed, groups));
    conv.inputs[2] = graph_.add_constant(node, "/bias", Tensor::of({filters}, affine->shift));
    conv.outputs = {node.outputs[0]};
    graph_.remove(id);
    graph_.replace(source, std::move(conv));
    // Free the old weights at once, so that a model's weights are never all held twice.
    graph_.prune(weights);
    return true;
  }

  static Tensor scaled(const Tensor& w, const std::vector<float>& scales, bool is_transposed,
                       Index groups) {
    const Shape& shape = w.shape();
    Tensor result = w.clone();
    float* weight = result.mutable_view<float>().data();
    const Index taps = shape.count(2, shape.rank());
    for (Index i = 0; i < shape[0] * shape[1]; ++i, weight += taps) {
      const Index row = i / shape[1];
      const float scale =
          scales[is_transposed ? row / (shape[0] / groups) * shape[1] + i % shape[1] : row];
      std::for_each_n(weight, taps, [scale](float& one) { one *= scale; });
    }
    return result;
  }

  // Turns a BatchNormalization into a depthwise Conv, which stays channels-last and fuses the
  // activation after it.
  void make_depthwise(NodeId id) {
    Node node = graph_.node(id);
    const Index rank = graph_.rank(node.inputs[0]).value_or(0);
    const Tensor* scale = float_constant(node.inputs[1]);
    if (scale == nullptr || scale->size() == 0 || rank < 3 || rank > 5) return;
    const Index channels = scale->size();
    const std::optional<Affine> affine = batch_norm(node, channels);
    node.op_type = "Conv";
    node.attributes = {{"group", channels}};
    node.inputs.resize(3);
    if (!affine || !graph_.can_run(node)) return;
    Shape shape = Shape::filled(rank, 1);
    shape[0] = channels;
    node.inputs[1] = graph_.add_constant(node, "/weights", Tensor::of(shape, affine->scale));
    node.inputs[2] = graph_.add_constant(node, "/bias", Tensor::of({channels}, affine->shift));
    graph_.replace(id, std::move(node));
  }

  GraphEditor& graph_;
};

inline constexpr GraphRules::OwnPass fold_into_conv{
    "fold_into_conv", Phase::fused, [](GraphEditor& graph) { ConvFolding{graph}.run(); }};

}  // namespace tenon::ops::inline TENON_ABI::detail
