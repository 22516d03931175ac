// The gates around linear attention and shared experts.
#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// Normalises the last axis in groups, each as long as `scale`.
struct MsGatedRMSNorm {
  static constexpr auto schema = detail::ms_schema(
      "GatedRMSNorm", input("X", "T"), input("scale", "T"), input("gate", "T"), output("Y", "T"),
      attribute<float>("epsilon"), attribute<std::string_view>("activation"));

  static void expand(FunctionBuilder& f) {
    const auto rows = f.reshape(f.input(0), f.join({f.ints({-1}), f.dims(f.input(1))}));
    const auto normal = f("RMSNormalization", {rows, f.input(1)}, f.attributes({"epsilon"}));
    auto gate = f("Sigmoid", {f.input(2)});
    if (f.choice("activation", {"silu", "swish", "sigmoid"}) < 2)
      gate = f("Mul", {f.input(2), gate});
    f.output(0, f("Mul", {f.reshape(normal, f.dims(f.input(0))), gate}));
  }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::weights({64}), Workload::usual_shape()}};
  }
};

// `gate_weight` is for GPUs, and is refused.
struct MsGatedAdd {
  static constexpr auto schema =
      detail::ms_schema("GatedAdd", input("X", "T"), input("Y", "T"), input("gate", "T"),
                        input("gate_weight", "T", Arg::optional), output("output", "T"));

  static void expand(FunctionBuilder& f) {
    detail::refuse_inputs<MsGatedAdd>(f, {3});
    f.output(0, f("Add", {f.input(0), f("Mul", {f.input(1), f.input(2)})}));
  }

  static Workload workload() {
    return {{Workload::usual_shape(), Workload::usual_shape(), Shape{128, 1}}};
  }
};

struct MsLinearAttentionGate {
  static constexpr auto schema = detail::ms_schema(
      "LinearAttentionGate", input("a", "T"), input<float>("dt_bias"), input<float>("decay_scale"),
      input("b", "T", Arg::optional), output("decay", "T"), output("beta", "T", Arg::optional));

  static void expand(FunctionBuilder& f) {
    const auto list = [&](Index i) { return f.cast(f.input(i), f.input_type(0)); };
    f.output(0, f("Mul", {f("Softplus", {f("Add", {f.input(0), list(1)})}), list(2)}));
    if (!f.has_output(1)) return;
    if (!f.has_input(3)) fail("output beta needs input b");
    f.output(1, f("Sigmoid", {f.input(3)}));
  }

  static Workload workload() {
    return {{Shape{1, 128, 32}, Workload::weights({32}), Workload::weights({32})}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
