// The steps that the `fuse_epilogues` pass moves into a product or a convolution:
// Y = steps(clip(sums + bias + Z, min, max)), where the steps are any pointwise operators.
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/gemm/epilogue.hpp>
#include <tenon/compute/movement/strided_walk.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

namespace detail {

// False in a compiled model with no `activation` attribute, so that those functors are not linked.
inline constexpr Option<bool> named_activations{"code.named_activations", true, ""};

}  // namespace detail

// A schema with the residual Z as its last input, and the epilogue's attributes. A hand-written
// node can name an `activation` in place of the fused pointwise steps.
template <class... Parts>
consteval auto with_epilogue(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return schema(name, opsets, parts..., input<float>("Z", Arg::optional | Arg::reusable),
                attribute<float>("min"), attribute<float>("max"),
                attribute<std::string_view>("activation"), attribute<float>("slope"));
}

// Applies a node's fused bias, residual, clamp and activation to a product or a convolution.
class FusedEpilogue {
 public:
  // If Z or the sums broadcast, the addition, the clamp and the activation are separate passes.
  struct Plan {
    std::optional<compute::StridedWalk> addition{};
    Scratch<float> sums{};
  };

  template <class Pinned>
  FusedEpilogue(const KernelInfo& info, Pinned /*pins*/, Index z_input)
      : z_input_{z_input},
        clamp_{info.attribute("min", compute::least<float>),
               info.attribute("max", compute::greatest<float>)},
        add_row_{compute::resolve<compute::ZipRow<compute::Plus>>(info.cpu())},
        clamp_pass_{info.cpu(), clamp_} {
    if (info.has_input(z_input)) info.report_variant("+add");
    if (clamp_.limits()) info.report_variant("+clamp");
    const Index kind =
        info.choice("activation", {"", "LeakyRelu", "HardSwish", "Gelu", "GeluTanh", "Silu"});
    info.report_need(detail::named_activations, kind != 0);
    if constexpr (Pinned::template allows<detail::named_activations, true>) {
      if (kind != 0) choose_activation<Pinned>(info, kind);
    }
    for (const PointwiseStep& step : info.epilogue()) info.report_variant(step.variant);
    if (!info.epilogue().empty()) activation_.emplace(apply_steps, info.epilogue());
  }

  static void set_output(ShapeContext& node, const Shape& sums, Index z_input) {
    node.set_output(
        0, node.has_input(z_input) ? symbolic_broadcast(sums, node.symbolic_shape(z_input)) : sums);
  }

  // A Z that broadcasts might not do so within one band, which would reorder the additions.
  bool takes_bands(const PlanContext& node, const Shape& sums) const {
    return node.output_shape(0) == sums &&
           (!node.has_input(z_input_) || node.shape(z_input_) == sums);
  }

  Plan plan(PlanContext& node, const Shape& sums) const {
    const Index count = node.output_shape(0).count();
    if (!node.has_input(z_input_) ||
        (node.shape(z_input_).count() == count && sums.count() == count))
      return {};
    return {compute::StridedWalk::broadcasting(node.output_shape(0), sums, node.shape(z_input_)),
            node.scratch<float>(sums.count())};
  }

  // `produce(output, epilogue)` computes the sums. Always inlined, since copying a freshly written
  // `Epilogue` stalls on store forwarding for as long as a small product takes.
  template <class Produce>
  [[gnu::always_inline]] void run(RunContext& context, const Plan& plan, OptionalIn<float> bias,
                                  OptionalIn<float> z, Out<float> y, const Produce& produce) const {
    const compute::Map<float>* activation = activation_ ? &*activation_ : nullptr;
    float* sums = plan.addition ? context.scratch(plan.sums) : y.data();
    const bool is_whole = !plan.addition;
    produce(sums, compute::Epilogue{1, data_or_null(bias), is_whole ? data_or_null(z) : nullptr,
                                    is_whole ? clamp_ : compute::Clamp<float>{},
                                    is_whole ? activation : nullptr});
    if (plan.addition) add_and_finish(context.threads(), *plan.addition, sums, data_or_null(z), y);
  }

 private:
  void add_and_finish(const Threads& threads, const compute::StridedWalk& addition,
                      const float* sums, const float* z, Out<float> y) const {
    compute::zip<float, float, float>(threads, addition, add_row_, sums, z, y.data());
    if (clamp_.limits()) clamp_pass_(threads, y.data(), y.data(), y.size());
    if (activation_) (*activation_)(threads, y.data(), y.data(), y.size());
  }

  template <class Pinned>
  void choose_activation(const KernelInfo& info, Index kind) {
    info.report_variant(text("+", info.attribute<std::string_view>("activation")));
    if (kind == 1) activation_ = {info.cpu(), compute::LeakyRelu{info.attribute("slope", 0.01F)}};
    if (kind == 2) activation_ = {info.cpu(), compute::HardSwish{}};
    Pinned::template select<options::activations>(info.config(), [&](auto mode) {
      if (kind == 3) activation_ = {info.cpu(), compute::Gelu<mode()>{}};
      if (kind == 4) activation_ = {info.cpu(), compute::GeluTanh<mode()>{}};
      if (kind == 5) activation_ = {info.cpu(), compute::Silu<mode()>{}};
    });
  }

  static void apply_steps(const void* steps, const float* x, float* y, Index count) {
    for (const PointwiseStep& step : *static_cast<const std::span<const PointwiseStep>*>(steps))
      step(std::exchange(x, y), y, count);
  }

  Index z_input_;
  compute::Clamp<float> clamp_;
  compute::ZipPointer<float> add_row_;
  compute::Map<float> clamp_pass_;
  std::optional<compute::Map<float>> activation_;
};

}  // namespace tenon::ops::inline TENON_ABI
