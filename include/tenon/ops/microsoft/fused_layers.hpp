// Conv and Gemm with an activation, as ONNX Runtime's optimiser saves them.
#pragma once

#include <tenon/ops/conv/conv_window.hpp>
#include <tenon/ops/legacy/experimental.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// `parameters` are the activation's alpha, beta and gamma, as far as it has them.
inline FunctionBuilder::Value activated(FunctionBuilder& f, FunctionBuilder::Value x,
                                        const Attributes& parameters) {
  const auto name = f.attribute<std::string_view>("activation");
  if (name.empty()) return x;
  f.choice("activation",
           {"Relu", "Sigmoid", "Tanh", "LeakyRelu", "Clip", "HardSigmoid", "HardSwish", "Elu",
            "Selu", "Softplus", "Softsign", "ThresholdedRelu", "ScaledTanh", "ParametricSoftplus"});
  const auto number = [&](std::string_view which, float fallback) {
    return read_attribute(parameters, which, fallback);
  };
  if (name == "Clip")
    return f("Clip",
             {x, f.number(number("alpha", -HUGE_VALF), x), f.number(number("beta", HUGE_VALF), x)});
  if (name == "ScaledTanh" || name == "ParametricSoftplus")
    return scaled(f, name == "ScaledTanh" ? "Tanh" : "Softplus", x, number("alpha", 1),
                  number("beta", 1));
  Attributes own;
  for (const Attribute& one : parameters) {
    const bool has_it =
        name == "HardSigmoid" ? one.name != "gamma"
        : name == "Selu"      ? one.name != "beta"
                              : one.name == "alpha" &&
                               (name == "LeakyRelu" || name == "Elu" || name == "ThresholdedRelu");
    if (has_it) own.push_back(one);
  }
  return f(name, {x}, own);
}

}  // namespace detail

struct MsFusedConv {
  static constexpr auto schema = conv_schema(
      "FusedConv", opsets(1, 1), domain(detail::microsoft_domain), input("X", "T"), input("W", "T"),
      input("B", "T", Arg::optional), input("Z", "T", Arg::optional), output("Y", "T"),
      constraint("T", float_types), attribute<std::string_view>("activation"),
      attribute<Floats>("activation_params"));

  static void expand(FunctionBuilder& f) {
    const auto sums =
        f("Conv", {f.input(0), f.input(1), f.input(2)},
          f.attributes({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
    const auto given = f.attribute<Floats>("activation_params");
    Attributes parameters;
    if (!given.empty()) parameters.emplace_back("alpha", given[0]);
    if (given.size() > 1) parameters.emplace_back("beta", given[1]);
    f.output(0, detail::activated(f, f.plus(sums, f.input(3)), parameters));
  }

  static Workload workload() {
    return {{Shape{1, 64, 28, 28}, Workload::weights({64, 64, 1, 1})},
            {{"activation", "Relu"}},
            2.0 * 28 * 28 * 64 * 64};
  }
};

struct MsFusedGemm {
  static constexpr auto schema = detail::ms_schema(
      "FusedGemm", input("A", "T"), input("B", "T"), input("C", "T", Arg::optional),
      output("Y", "T"), attribute<float>("alpha"), attribute<float>("beta"),
      attribute<bool>("transA"), attribute<bool>("transB"),
      attribute<std::string_view>("activation"), attribute<float>("activation_alpha"),
      attribute<float>("activation_beta"), attribute<float>("activation_gamma"));

  static void expand(FunctionBuilder& f) {
    Attributes parameters =
        f.attributes({"activation_alpha", "activation_beta", "activation_gamma"});
    for (Attribute& one : parameters) one.name.erase(0, one.name.find('_') + 1);
    const auto product = f("Gemm", {f.input(0), f.input(1), f.input(2)},
                           f.attributes({"alpha", "beta", "transA", "transB"}));
    f.output(0, detail::activated(f, product, parameters));
  }

  static Workload workload() {
    return {{Shape{128, 512}, Workload::weights({512, 512})},
            {{"activation", "Relu"}},
            2.0 * 128 * 512 * 512};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
