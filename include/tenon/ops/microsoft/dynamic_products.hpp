// Layers with weights of bytes and outputs of floats, as ONNX Runtime's dynamic quantisation
// leaves them. Each product becomes the nodes that `QuantizedMatMul` fuses.
#pragma once

#include <tenon/ops/microsoft/multi_head_attention.hpp>
#include <tenon/ops/quantized/byte_types.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

struct ScaledBytes {
  FunctionBuilder::Value bytes;
  FunctionBuilder::Value scale;
  FunctionBuilder::Value zero;
};

inline FunctionBuilder::Value float_product(FunctionBuilder& f, const ScaledBytes& a,
                                            const ScaledBytes& b, FunctionBuilder::Value bias) {
  const auto sums = f.cast(f("MatMulInteger", {a.bytes, b.bytes, a.zero, b.zero}), f.type(b.scale));
  return f.plus(f("Mul", {sums, f("Mul", {a.scale, b.scale})}), bias);
}

inline constexpr double dynamic_product_operations = 2.0 * 128 * 384 * 1152;

}  // namespace detail

struct MsMatMulIntegerToFloat {
  static constexpr auto schema = detail::ms_schema(
      "MatMulIntegerToFloat", input("A", "T1"), input("B", "T2"), input("a_scale", "T"),
      input("b_scale", "T"), input("a_zero_point", "T1", Arg::optional),
      input("b_zero_point", "T2", Arg::optional), input("bias", "T", Arg::optional),
      output("Y", "T"), constraint("T1", detail::byte_types), constraint("T2", detail::byte_types));

  static void expand(FunctionBuilder& f) {
    f.output(0, detail::float_product(f, {f.input(0), f.input(2), f.input(4)},
                                      {f.input(1), f.input(3), f.input(5)}, f.input(6)));
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Shape{128, 384}, Workload::weights({384, 1152}), one, one},
            {},
            detail::dynamic_product_operations};
  }
};

struct MsDynamicQuantizeMatMul {
  static constexpr auto schema = tenon::schema(
      "DynamicQuantizeMatMul", opsets(1, 1), domain(detail::microsoft_domain), input<float>("A"),
      input("B", "T"), input<float>("b_scale"), input("b_zero_point", "T", Arg::optional),
      input<float>("bias", Arg::optional), output<float>("Y"), constraint("T", detail::byte_types));

  static void expand(FunctionBuilder& f) {
    const auto a = f.node("DynamicQuantizeLinear", std::array{f.input(0)}, {}, 3);
    f.output(0, detail::float_product(f, {a[0], a[1], a[2]}, {f.input(1), f.input(2), f.input(3)},
                                      f.input(4)));
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({384, 1152}), detail::one_number()},
            {},
            detail::dynamic_product_operations};
  }
};

struct MsQAttention {
  static constexpr auto schema = detail::multi_head_schema(
      "QAttention", input("input", "T1"), input("weight", "T2"), input("bias", "T"),
      input("input_scale", "T"), input("weight_scale", "T"),
      input<std::int32_t>("mask_index", Arg::optional),
      input("input_zero_point", "T1", Arg::optional),
      input("weight_zero_point", "T2", Arg::optional), input("past", "T", Arg::optional),
      output("present", "T", Arg::optional), constraint("T1", detail::byte_types),
      constraint("T2", detail::byte_types), attribute<Index>("do_rotary"),
      attribute<Index>("past_present_share_buffer"));

  static void expand(FunctionBuilder& f) {
    const auto projected = detail::float_product(f, {f.input(0), f.input(3), f.input(6)},
                                                 {f.input(1), f.input(4), f.input(7)}, f.input(2));
    detail::attend_to_self(f, projected, f.input(5), f.input(8), {});
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {
        {Shape{1, 128, 384}, Workload::weights({384, 1152}), Workload::weights({1152}), one, one},
        {{"num_heads", 6}},
        detail::dynamic_product_operations};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
