// Routes each token to its top k experts, and sums their weighted outputs.
#pragma once

#include <numeric>
#include <tenon/compute/activations.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/ops/experts/expert_layer.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// An expert is fc2(activation(fc1(x)) * fc3(x)). Without fc3, a SwiGLU takes both parts from fc1.
using ExpertLayers = std::array<ExpertInputs, 3>;

class Mixture {
 public:
  struct Route {
    Index expert;
    float weight;
  };

  struct Plan {
    Index tokens;
    std::array<std::optional<ExpertLayer::Plan>, 3> layers;
    Scratch<Route> routes;
    Scratch<Index> order;
    Scratch<float> rows;   // an expert's inputs, and then its outputs
    Scratch<float> first;  // what fc1 and fc3 give
    Scratch<float> gates;  // what fc2 takes
  };

  static bool is_swiglu(const NodeView& node) {
    return node.attribute<std::string_view>("activation_type") == "swiglu";
  }

  static void check(const ShapedNode& node, const ExpertLayers& inputs) {
    const Shape& x = node.shape(0);
    if (x.rank() != 2 && x.rank() != 3) fail("input must have rank 2 or 3, found shape ", x);
    const ExpertSizes last{node, inputs[1]};
    const bool has_third = node.has_input(inputs[2].weights);
    for (const ExpertInputs& layer : std::span{inputs}.first(has_third ? 3 : 2)) {
      const ExpertSizes sizes{node, layer};
      const Index inner =
          is_swiglu(node) && !has_third ? checked_multiply(2, last.depth) : last.depth;
      const Shape wanted = &layer == &inputs[1] ? Shape{last.experts, x.back(), last.depth}
                                                : Shape{last.experts, inner, x.back()};
      if (Shape{sizes.experts, sizes.columns, sizes.depth} != wanted)
        fail(layer.name, "_experts_weights must hold ", wanted, " weights, found shape ",
             node.shape(layer.weights));
      if (node.has_input(layer.bias))
        expect_shape(text(layer.name, "_experts_bias"), node.shape(layer.bias),
                     {wanted[0], wanted[1]});
    }
    expect_shape("router_probs", node.shape(1), {x.count(0, x.rank() - 1), last.experts});
    if (const auto chosen = node.attribute<Index>("k", 1); chosen < 1 || chosen > last.experts)
      fail("attribute 'k' must be from 1 to the ", last.experts, " experts, found ", chosen);
  }

  Mixture(const KernelInfo& info, const ExpertLayers& inputs)
      : chosen_{info.attribute<Index>("k", 1)},
        normalizes_{info.attribute("normalize_routing_weights", false)},
        is_swiglu_{is_swiglu(info)},
        is_interleaved_{info.attribute<Index>("swiglu_fusion") != 2},
        alpha_{info.attribute("activation_alpha", 1.0F)},
        beta_{info.attribute("activation_beta", 0.0F)},
        limit_{info.attribute("swiglu_limit", INFINITY)} {
    for (const char* name : {"use_sparse_mixer", "swiglu_limit_after_activation"})
      refuse_attribute(info, name);
    using enum Activations;
    const Index kind =
        info.choice("activation_type", {"relu", "gelu", "silu", "swiglu", "identity"});
    if (kind == 0) activation_.emplace(info.cpu(), compute::Clamp<float>{0});
    if (kind == 1) activation_.emplace(info.cpu(), compute::GeluTanh<fast>{});
    if (kind == 2) activation_.emplace(info.cpu(), compute::Silu<fast>{});
    if (kind == 3) activation_.emplace(info.cpu(), Swish{alpha_, limit_});
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (info.has_input(inputs[i].weights)) layers_[i].emplace(info, inputs[i]);
    }
    info.report_variant(text(info.cpu().isa));
    if (!layers_[0]->name().empty()) info.report_variant(text(layers_[0]->name(), " packed"));
  }

  Plan plan(PlanContext& node) const {
    const Index tokens = node.shape(1)[0];
    const Index rows = std::min(tokens, most_rows);
    std::array<std::optional<ExpertLayer::Plan>, 3> layers;
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (layers_[i]) layers[i] = layers_[i]->plan(node, rows);
    }
    const ExpertSizes& last = layers[1]->product.sizes();
    node.report_depth(chosen_ * last.depth * (is_swiglu_ || layers_[2] ? 3 : 2));
    return {tokens,
            layers,
            node.scratch<Route>(checked_multiply(tokens, chosen_)),
            node.scratch<Index>(std::max(last.experts, rows)),
            node.scratch<float>(rows * last.columns),
            node.scratch<float>(2 * rows * last.depth),
            node.scratch<float>(rows * last.depth)};
  }

  // If `weights` is given, it weighs the experts, and the scores only choose them.
  void mix(RunContext& context, const Plan& plan, In<float> x, In<float> scores,
           OptionalIn<float> weights, const std::array<ExpertArguments, 3>& given,
           Out<float> y) const {
    const Index experts = scores.shape()[1];
    Route* routes = context.scratch(plan.routes);
    Index* order = context.scratch(plan.order);
    for (Index token = 0; token < plan.tokens; ++token) {
      if (token % 256 == 255) context.throw_if_cancelled();
      route({scores.data() + token * experts, scores.data() + (token + 1) * experts},
            weights ? weights->data() + token * experts : nullptr, order, routes + token * chosen_);
    }
    std::fill(y.begin(), y.end(), 0);
    for (Index expert = 0; expert < experts; ++expert) {
      for (Index next = 0; next < plan.tokens * chosen_;) {
        Index count = 0;
        for (; next < plan.tokens * chosen_ && count < most_rows; ++next) {
          if (routes[next].expert == expert) order[count++] = next;
        }
        if (count > 0) consult(context, plan, given, expert, {order, order + count}, x, y);
      }
    }
  }

 private:
  // The max tokens in one product of an expert.
  static constexpr Index most_rows = 264;

  struct Swish {
    float alpha;
    float limit;

    template <class V>
    V operator()(V x) const {
      x = min(x, V{limit});
      return x * compute::sigmoid<Activations::fast>(x * alpha);
    }
  };

  void route(std::span<const float> scores, const float* weights, Index* order,
             Route* routes) const {
    std::iota(order, order + scores.size(), 0);
    // A NaN ranks first, so that it reaches the output. Ties go to the last, as in ONNX Runtime.
    const auto rank = [&](Index i) {
      return std::pair{std::isnan(scores[i]) ? INFINITY : scores[i], i};
    };
    std::partial_sort(order, order + chosen_, order + scores.size(),
                      [&](Index a, Index b) { return rank(a) > rank(b); });
    const float peak = scores[order[0]];
    const auto share = [&](Index i) {
      return weights != nullptr ? weights[i] : std::exp(scores[i] - peak);
    };
    float total = 0;
    for (Index i = 0; i < (normalizes_ ? chosen_ : std::ssize(scores)); ++i)
      total += share(order[i]);
    if (weights != nullptr && (!normalizes_ || total == 0)) total = 1;
    for (Index i = 0; i < chosen_; ++i) routes[i] = {order[i], share(order[i]) / total};
  }

  void consult(RunContext& context, const Plan& plan, const std::array<ExpertArguments, 3>& given,
               Index expert, std::span<const Index> uses, In<float> x, Out<float> y) const {
    const Index width = x.shape().back();
    const Index inner = plan.layers[1]->product.sizes().depth;
    const Index count = std::ssize(uses);
    float* rows = context.scratch(plan.rows);
    float* first = context.scratch(plan.first);
    float* gates = context.scratch(plan.gates);
    const auto multiply = [&](int layer, const float* a, float* to) {
      layers_[layer]->multiply(context, *plan.layers[layer], given[layer], expert, a, count, to);
    };
    for (Index r = 0; r < count; ++r)
      std::copy_n(x.data() + uses[r] / chosen_ * width, width, rows + r * width);

    const bool is_fused = is_swiglu_ && !layers_[2];
    const Index step = is_fused && is_interleaved_ ? 2 : 1;
    multiply(0, rows, is_fused ? first : gates);
    if (layers_[2]) multiply(2, rows, first);
    context.threads().for_ranges(count, 8 * inner, [&](Index begin, Index end) {
      for (Index r = begin; r < end; ++r) {
        float* gate = gates + r * inner;
        const float* both = first + r * inner * (is_fused ? 2 : 1);
        for (Index i = 0; i < inner && is_fused; ++i) gate[i] = both[i * step];
        if (activation_) (*activation_)(gate, gate, inner);
        const float* linear = both + (!is_fused ? 0 : is_interleaved_ ? 1 : inner);
        for (Index i = 0; i < inner && is_swiglu_; ++i)
          gate[i] *= std::min(std::max(linear[i * step], -limit_), limit_) + beta_;
        for (Index i = 0; i < inner && !is_swiglu_ && layers_[2]; ++i) gate[i] *= linear[i];
      }
    });
    multiply(1, gates, rows);

    for (Index r = 0; r < count; ++r) {
      const float weight = context.scratch(plan.routes)[uses[r]].weight;
      compute::for_each_independent(
          width, [weight, from = rows + r * width, to = y.data() + uses[r] / chosen_ * width](
                     Index i) { to[i] += weight * from[i]; });
    }
  }

  Index chosen_;
  bool normalizes_;
  bool is_swiglu_;
  bool is_interleaved_;
  float alpha_;
  float beta_;
  float limit_;
  std::optional<compute::Map<float>> activation_;
  std::array<std::optional<ExpertLayer>, 3> layers_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
