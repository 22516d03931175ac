#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto loss_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(12, newest_opset), input("input", "T"),
                input<Index>("target", Arg::converted), input("weight", "T", Arg::optional),
                output("loss", "T"), constraint("T", float_types), attribute<Index>("ignore_index"),
                attribute<std::string_view>("reduction"), parts...);
}

inline FunctionBuilder::Value likelihood_loss(FunctionBuilder& f,
                                              FunctionBuilder::Value logarithms) {
  FunctionBuilder::Value target = f.input(1);
  FunctionBuilder::Value ignored;
  if (f.has_attribute("ignore_index")) {
    ignored = f("Equal", {target, f.constant(Tensor::scalar(f.attribute<Index>("ignore_index")))});
    target = f("Where", {ignored, f.number(0, target), target});
  }
  const auto counted = [&](FunctionBuilder::Value x) {
    return ignored ? f("Where", {ignored, f.number(0, x), x}) : x;
  };
  const auto classes = f.ints({1});
  const auto picked =
      f("Squeeze",
        {f("GatherElements", {logarithms, f("Unsqueeze", {target, classes})}, "axis", 1), classes});
  const auto weights = f.has_input(2) ? f("Gather", {f.input(2), target})
                                      : f("Expand", {f.number(1, picked), f.dims(target)});
  const auto losses = counted(f("Mul", {f("Neg", {picked}), weights}));
  const Index reduction = f.choice("reduction", {"mean", "sum", "none"});
  if (reduction == 2) return losses;
  const auto total = f("ReduceSum", {losses}, "keepdims", 0);
  return reduction == 1 ? total
                        : f("Div", {total, f("ReduceSum", {counted(weights)}, "keepdims", 0)});
}

inline Workload loss_workload() { return {{Shape{128, 512}, Shape{128}}}; }

}  // namespace detail

struct NegativeLogLikelihoodLoss {
  static constexpr auto schema = detail::loss_schema("NegativeLogLikelihoodLoss");
  static constexpr auto workload = detail::loss_workload;

  static void expand(FunctionBuilder& f) { f.output(0, detail::likelihood_loss(f, f.input(0))); }
};

struct SoftmaxCrossEntropyLoss {
  static constexpr auto schema =
      detail::loss_schema("SoftmaxCrossEntropyLoss", output("log_prob", "T", Arg::optional));
  static constexpr auto workload = detail::loss_workload;

  static void expand(FunctionBuilder& f) {
    const auto logarithms = f("LogSoftmax", {f.input(0)}, "axis", 1);
    f.output(0, detail::likelihood_loss(f, logarithms));
    f.output(1, logarithms);
  }
};

}  // namespace tenon::ops::inline TENON_ABI
