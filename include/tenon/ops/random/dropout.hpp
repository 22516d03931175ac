// Unless the model asks for training, the data passes through and the mask is all ones.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct DropoutBody {
  static constexpr auto built_for = kernel_types(float_types);

  static void expand(FunctionBuilder& f) {
    const auto x = f.input(0);
    const Tensor mode = f.known(f.input(2));
    if (f.has_input(2) && (mode.size() != 1 || mode.view<bool>()[0])) return train(f);
    f.output(0, x);
    if (f.has_output(1)) f.output(1, f("Expand", {f.constant(Tensor::scalar(true)), f.dims(x)}));
  }

  static void train(FunctionBuilder& f) {
    const auto x =
        f.cast(f.input(0), f.input_type(0) == type_of<double> ? type_of<double> : type_of<float>);
    const auto zero = f.number(0, x);
    const auto ratio =
        f("Where",
          {f.input(2), f.has_input(1) ? f.cast(f.input(1), f.type(x)) : f.number(0.5, x), zero});
    Attributes seed;
    if (f.lenient().has_attribute("seed"))
      seed.emplace_back("seed", static_cast<float>(f.attribute<Index>("seed") % (1 << 24)));
    const auto kept = f("GreaterOrEqual", {f("RandomUniformLike", {x}, seed), ratio});
    f.output(0, f("Where", {kept, f("Div", {x, f("Sub", {f.number(1, x), ratio})}), zero}));
    f.output(1, kept);
  }
};

}  // namespace detail

struct Dropout6 : detail::DropoutBody {
  static constexpr auto schema =
      tenon::schema("Dropout", opsets(6, 9), input("data", "T"), output("output", "T"),
                    output("mask", "T", Arg::optional), constraint("T", float_types),
                    attribute<bool>("is_test"), attribute<float>("ratio"));
};

struct Dropout10 : detail::DropoutBody {
  static constexpr auto schema = tenon::schema(
      "Dropout", opsets(10, 11), input("data", "T"), output("output", "T"),
      output<bool>("mask", Arg::optional), constraint("T", float_types), attribute<float>("ratio"));
};

struct Dropout12 : detail::DropoutBody {
  static constexpr TypeSet floats = float_types | float8_types;
  static constexpr auto schema = tenon::schema(
      "Dropout", opsets(12, newest_opset), input("data", "T"), input("ratio", "T1", Arg::optional),
      input<bool>("training_mode", Arg::optional), output("output", "T"),
      output<bool>("mask", Arg::optional), constraint("T", floats), constraint("T1", floats),
      attribute<Index>("seed"), Trait::random);
  static constexpr auto built_for = kernel_types(floats, floats);
};

using Dropout = OperatorList<Dropout6, Dropout10, Dropout12>;

}  // namespace tenon::ops::inline TENON_ABI
