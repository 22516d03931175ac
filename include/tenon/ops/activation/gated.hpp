// Activations that multiply x by a smooth step.
#pragma once

#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Swish {
  static constexpr auto schema =
      unary_schema("Swish", opsets(24, newest_opset), float_types, attribute<float>("alpha"));

  static FunctionBuilder::Value of(FunctionBuilder& f, FunctionBuilder::Value x, float alpha) {
    return f("Mul", {x, f("Sigmoid", {f.times(x, alpha)})});
  }

  static void expand(FunctionBuilder& f) {
    f.output(0, of(f, f.input(0), f.attribute("alpha", 1.0F)));
  }
};

struct SwiGLU {
  static constexpr auto schema = tenon::schema(
      "SwiGLU", opsets(28, newest_opset), input("A", "T"), input("B", "T"), output("Y", "T"),
      constraint("T", float_types), attribute<float>("alpha"), Trait::elementwise);

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Mul", {Swish::of(f, f.input(0), f.attribute("alpha", 1.0F)), f.input(1)}));
  }
};

struct Mish {
  static constexpr auto schema = unary_schema("Mish", opsets(18, newest_opset), float_types);

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Mul", {f.input(0), f("Tanh", {f("Softplus", {f.input(0)})})}));
  }
};

}  // namespace tenon::ops::inline TENON_ABI
