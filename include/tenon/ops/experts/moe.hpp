// Mixtures of experts, with weights that are floats or integers of a few bits.
#pragma once

#include <tenon/ops/experts/mixture.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

inline constexpr TypeSet expert_floats = types<float, Float16, BFloat16>;

template <class... Parts>
consteval auto mixture_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, 1), domain(microsoft_domain), input("input", "T"),
                input("router_probs", "T"), output("output", "T"), constraint("T", expert_floats),
                attribute<Index>("k"), attribute<bool>("normalize_routing_weights"),
                attribute<std::string_view>("activation_type"),
                attribute<float>("activation_alpha"), attribute<float>("activation_beta"),
                attribute<Index>("swiglu_fusion"), attribute<float>("swiglu_limit"),
                attribute<Index>("swiglu_limit_after_activation"),
                attribute<Index>("use_sparse_mixer"), parts...);
}

}  // namespace detail

struct MsMoE {
  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = detail::mixture_schema(
      "MoE", input("fc1_experts_weights", "W"), input("fc1_experts_bias", "T", if_any),
      input("fc2_experts_weights", "W"), input("fc2_experts_bias", "T", if_any),
      input("fc3_experts_weights", "W", if_any), input("fc3_experts_bias", "T", if_any),
      constraint("W", detail::expert_floats));
  static constexpr auto built_for = kernel_types(types<float>, erased(detail::expert_floats));
  static constexpr detail::ExpertLayers layers{{{"fc1", 2, 3}, {"fc2", 4, 5}, {"fc3", 6, 7}}};

  static void shape(ShapeContext& node) {
    if (!node.is_symbolic()) detail::Mixture::check(node, layers);
    same_shape_as_input(node);
  }

  static Workload workload() {
    const Workload::Input weights = Workload::weights({8, 256, 256});
    return {
        {Shape{128, 256}, Shape{128, 8}, weights, {}, weights}, {{"k", 2}}, 8.0 * 128 * 256 * 256};
  }

  template <class T, class W>
  struct Kernel : detail::Mixture {
    explicit Kernel(const KernelInfo& info) : Mixture{info, layers} {}

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> scores, In<W> w1,
             OptionalIn<T> b1, In<W> w2, OptionalIn<T> b2, OptionalIn<W> w3, OptionalIn<T> b3,
             Out<T> y) const {
      mix(context, plan, x, scores, {}, {{{w1, b1}, {w2, b2}, {w3, b3}}}, y);
    }
  };
};

// The forms for GPUs are refused: floats of 4 or 8 bits, and weights that are packed already.
struct MsQMoE {
  using Byte = std::uint8_t;
  using Refused = OptionalIn<float>;

  static constexpr Arg if_any = Arg::optional;
  static constexpr Arg scales = Arg::optional | Arg::converted;
  static constexpr auto schema = detail::mixture_schema(
      "QMoE", input<Byte>("fc1_experts_weights"), input<float>("fc1_scales", scales),
      input("fc1_experts_bias", "T", if_any), input<Byte>("fc2_experts_weights"),
      input<float>("fc2_scales", scales), input("fc2_experts_bias", "T", if_any),
      input<Byte>("fc3_experts_weights", if_any), input<float>("fc3_scales", scales),
      input("fc3_experts_bias", "T", if_any), input<Byte>("fc1_zero_points", if_any),
      input<Byte>("fc2_zero_points", if_any), input<Byte>("fc3_zero_points", if_any),
      input("router_weights", "T", if_any), input<float>("fc1_global_scale", if_any),
      input<float>("fc2_global_scale", if_any), input<float>("fc1_act_scale", if_any),
      input<float>("fc2_act_scale", if_any), input<float>("fc1_act_block_scale", if_any),
      input<float>("fc2_act_block_scale", if_any), attribute<Index>("expert_weight_bits"),
      attribute<Index>("fc1_expert_weight_bits"), attribute<Index>("fc2_expert_weight_bits"),
      attribute<Index>("fc3_expert_weight_bits"), attribute<Index>("block_size"),
      attribute<Index>("accuracy_level"), attribute<std::string_view>("quant_type"),
      attribute<Index>("weights_prepacked"));
  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr detail::ExpertLayers layers{
      {{"fc1", 2, 4, 3, 11}, {"fc2", 5, 7, 6, 12}, {"fc3", 8, 10, 9, 13}}};

  static void shape(ShapeContext& node) {
    if (!node.is_symbolic()) {
      detail::Mixture::check(node, layers);
      if (node.has_input(14)) expect_shape("router_weights", node.shape(14), node.shape(1));
    }
    same_shape_as_input(node);
  }

  static Workload workload() {
    const Workload::Input weights = Workload::weights({8, 256, 128});
    const Workload::Input factors = Workload::weights({8, 256, 8});
    return {{Shape{128, 256}, Shape{128, 8}, weights, factors, {}, weights, factors},
            {{"k", 2}},
            8.0 * 128 * 256 * 256};
  }

  template <class T>
  struct Kernel : detail::Mixture {
    explicit Kernel(const KernelInfo& info) : Mixture{info, layers} {
      detail::refuse_attribute<std::string_view>(info, "quant_type", "int");
      detail::refuse_inputs<MsQMoE>(info, {15, 16, 17, 18, 19, 20});
      if (info.attribute<Index>("weights_prepacked") > 0)
        detail::refuse_attribute(info, "weights_prepacked");
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> scores, In<Byte> w1,
             OptionalIn<float> s1, OptionalIn<T> b1, In<Byte> w2, OptionalIn<float> s2,
             OptionalIn<T> b2, OptionalIn<Byte> w3, OptionalIn<float> s3, OptionalIn<T> b3,
             OptionalIn<Byte> z1, OptionalIn<Byte> z2, OptionalIn<Byte> z3, OptionalIn<T> weights,
             Refused /*global1*/, Refused /*global2*/, Refused /*act1*/, Refused /*act2*/,
             Refused /*block1*/, Refused /*block2*/, Out<T> y) const {
      const OptionalIn<Any> third = w3 ? OptionalIn<Any>{w3->as<Any>()} : std::nullopt;
      mix(context, plan, x, scores, weights,
          {{{w1.as<Any>(), b1, s1, z1}, {w2.as<Any>(), b2, s2, z2}, {third, b3, s3, z3}}}, y);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
