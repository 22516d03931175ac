// The steps that the `fuse_epilogues` pass moves into a product or a convolution:
// Y = activation(clip(sums + bias + Z, min, max)).
#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/epilogue.hpp>
#include <tenon/compute/strided_walk.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// It adds Z, as the last input.
template <class... Parts>
consteval auto with_epilogue(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, 1), domain(internal_domain), parts...,
                input<float>("Z", Arg::optional | Arg::reusable), attribute<float>("min"),
                attribute<float>("max"), attribute<std::string_view>("activation"),
                attribute<float>("slope"));
}

class FusedEpilogue {
 public:
  // Where Z broadcasts, the steps from its addition on take passes of their own.
  struct Plan {
    std::optional<compute::StridedWalk> addition{};
    Scratch<float> sums{};
  };

  template <class Pinned>
  FusedEpilogue(const KernelInfo& info, Pinned /*pins*/, Index z_input)
      : z_input_{z_input},
        clamp_{info.attribute("min", compute::least<float>),
               info.attribute("max", compute::greatest<float>)},
        add_row_{compute::resolve<compute::detail::ZipRow<compute::Plus>>(info.cpu())},
        clamp_pass_{info.cpu(), clamp_} {
    if (info.has_input(z_input)) info.report_variant("+add");
    if (clamp_.limits()) info.report_variant("+clamp");
    const Index kind =
        info.choice("activation", {"", "LeakyRelu", "HardSwish", "Gelu", "GeluTanh", "Silu"});
    if (kind == 0) return;
    info.report_variant(text("+", info.attribute<std::string_view>("activation")));
    if (kind == 1) activation_ = {info.cpu(), compute::LeakyRelu{info.attribute("slope", 0.01F)}};
    if (kind == 2) activation_ = {info.cpu(), compute::HardSwish{}};
    Pinned::template select<options::activations>(info.config(), [&](auto mode) {
      if (kind == 3) activation_ = {info.cpu(), compute::Gelu<mode()>{}};
      if (kind == 4) activation_ = {info.cpu(), compute::GeluTanh<mode()>{}};
      if (kind == 5) activation_ = {info.cpu(), compute::Silu<mode()>{}};
    });
  }

  static void set_output(ShapeContext& node, const Shape& sums, Index z_input) {
    node.set_output(0, node.has_input(z_input) ? broadcast(sums, node.shape(z_input)) : sums);
  }

  Plan plan(PlanContext& node, const Shape& sums) const {
    const Index count = node.output_shape(0).count();
    if (!node.has_input(z_input_) ||
        (node.shape(z_input_).count() == count && sums.count() == count))
      return {};
    return {compute::StridedWalk::broadcasting(node.output_shape(0), sums, node.shape(z_input_)),
            node.scratch<float>(sums.count())};
  }

  // `produce(output, epilogue)` computes the sums.
  void run(RunContext& context, const Plan& plan, OptionalIn<float> bias, OptionalIn<float> z,
           Out<float> y, FunctionRef<void(float*, compute::Epilogue)> produce) const {
    const compute::Map<float>* activation = activation_ ? &*activation_ : nullptr;
    if (!plan.addition)
      return produce(y.data(), {1, data_or_null(bias), data_or_null(z), clamp_, activation});
    float* sums = context.scratch(plan.sums);
    produce(sums, {.bias = data_or_null(bias)});
    compute::zip<float, float, float>(context.threads(), *plan.addition, add_row_, sums,
                                      data_or_null(z), y.data());
    if (clamp_.limits()) clamp_pass_(context.threads(), y.data(), y.data(), y.size());
    if (activation != nullptr) (*activation)(context.threads(), y.data(), y.data(), y.size());
  }

 private:
  Index z_input_;
  compute::Clamp<float> clamp_;
  compute::detail::ZipPointer<float> add_row_;
  compute::Map<float> clamp_pass_;
  std::optional<compute::Map<float>> activation_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
