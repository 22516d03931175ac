// Revisions from before opset 7, whose attributes later became inputs or were dropped.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct LegacyReshape {
  static constexpr auto schema = tenon::schema(
      "Reshape", opsets(1, 4), input("data", "T"), output("reshaped", "T"),
      constraint("T", tensor_types), attribute<Ints>("shape"), attribute<Ints>("consumed_inputs"));
  static constexpr auto built_for = kernel_types(tensor_types);

  static void expand(FunctionBuilder& f) {
    f.output(0, f("Reshape", {f.input(0), f.ints(f.attribute<Ints>("shape"))}));
  }

  static Workload workload() { return {.attributes = {{"shape", std::vector<Index>{-1}}}}; }
};

struct LegacyGemm {
  static constexpr auto schema = tenon::schema(
      "Gemm", opsets(1, 6), input("A", "T"), input("B", "T"), input("C", "T"), output("Y", "T"),
      constraint("T", float_types), attribute<float>("alpha"), attribute<float>("beta"),
      attribute<bool>("broadcast"), attribute<bool>("transA"), attribute<bool>("transB"));

  static void expand(FunctionBuilder& f) {
    f.output(0,
             f.node("Gemm", f.inputs(), f.attributes({"alpha", "beta", "transA", "transB"}), 1)[0]);
  }

  static Workload workload() {
    return {{Shape{128, 512}, Workload::weights({512, 512}), Workload::weights({512})}};
  }
};

struct LegacyBatchNormalization {
  static constexpr auto schema = tenon::schema(
      "BatchNormalization", opsets(6, 6), input("X", "T"), input("scale", "T"), input("B", "T"),
      input("mean", "T"), input("var", "T"), output("Y", "T"), constraint("T", float_types),
      attribute<float>("epsilon"), attribute<bool>("is_test"), attribute<float>("momentum"),
      attribute<bool>("spatial"));

  static void expand(FunctionBuilder& f) {
    f.output(0,
             f.node("BatchNormalization", f.inputs(), f.attributes({"epsilon", "spatial"}), 1)[0]);
  }

  static Workload workload() {
    const Workload::Input channels = Workload::weights({512});
    return {{Workload::usual_shape(), channels, channels, channels, channels}};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
