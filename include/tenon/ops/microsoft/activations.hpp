#pragma once

#include <tenon/ops/activation/gated.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

struct MsGelu {
  static constexpr auto schema = detail::ms_schema("Gelu", input("X", "T"), output("Y", "T"));

  static void expand(FunctionBuilder& f) { f.output(0, f("Gelu", {f.input(0)})); }
};

struct MsBiasGelu {
  static constexpr auto schema =
      detail::ms_schema("BiasGelu", input("A", "T"), input("B", "T"), output("C", "T"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Gelu", {f.plus(f.input(0), f.input(1))}));
  }
};

struct MsFastGelu {
  static constexpr auto schema = detail::ms_schema(
      "FastGelu", input("X", "T"), input("bias", "T", Arg::optional), output("Y", "T"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Gelu", {f.plus(f.input(0), f.input(1))}, {{"approximate", "tanh"}}));
  }
};

struct MsQuickGelu {
  static constexpr auto schema =
      detail::ms_schema("QuickGelu", input("X", "T"), output("Y", "T"), attribute<float>("alpha"));

  static void expand(FunctionBuilder& f) {
    f.output(0, Swish::of(f, f.input(0), f.attribute("alpha", 1.702F)));
  }
};

}  // namespace tenon::ops::inline TENON_ABI
