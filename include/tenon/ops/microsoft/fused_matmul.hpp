#pragma once

#include <tenon/ops/linear/relabel.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

struct MsFusedMatMul {
  static constexpr auto schema = detail::ms_schema(
      "FusedMatMul", input("A", "T"), input("B", "T"), output("Y", "T"), attribute<float>("alpha"),
      attribute<bool>("transA"), attribute<bool>("transB"), attribute<bool>("transBatchA"),
      attribute<bool>("transBatchB"));

  static void expand(FunctionBuilder& f) {
    const auto operand = [&](Index input, std::string_view name) {
      const bool batch_is_second = f.lenient().attribute(text("transBatch", name), false);
      const bool is_transposed = f.attribute(text("trans", name), false);
      if (!batch_is_second && !is_transposed) return f.input(input);
      return Relabel::of(f, f.input(input), batch_is_second ? "a.b" : ".ab",
                         is_transposed ? ".ba" : ".ab");
    };
    f.output(0,
             f.times(f("MatMul", {operand(0, "A"), operand(1, "B")}), f.attribute("alpha", 1.0F)));
  }

  static Workload workload() {
    return {{Shape{128, 512}, Shape{128, 512}}, {{"transB", 1}}, 2.0 * 128 * 128 * 512};
  }
};

// FusedMatMul's name in older releases of ONNX Runtime.
struct MsTransposeMatMul : MsFusedMatMul {
  static constexpr auto schema = detail::ms_schema(
      "TransposeMatMul", input("A", "T"), input("B", "T"), output("Y", "T"),
      attribute<float>("alpha"), attribute<bool>("transA"), attribute<bool>("transB"));
};

}  // namespace tenon::ops::inline TENON_ABI
