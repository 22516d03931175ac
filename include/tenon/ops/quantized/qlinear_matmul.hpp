#pragma once

#include <tenon/ops/quantized/integer_product.hpp>

namespace tenon::ops::inline TENON_ABI {

struct QLinearMatMul {
  static constexpr TypeSet quantized_types = detail::byte_types | float8_types;
  static constexpr auto schema = tenon::schema(
      "QLinearMatMul", opsets(10, newest_opset), input("a", "T1"), input("a_scale", "TS"),
      input("a_zero_point", "T1"), input("b", "T2"), input("b_scale", "TS"),
      input("b_zero_point", "T2"), input("y_scale", "TS"), input("y_zero_point", "T3"),
      output("y", "T3"), constraint("TS", float_types), constraint("T1", quantized_types),
      constraint("T2", quantized_types), constraint("T3", quantized_types));
  static constexpr auto built_for =
      kernel_types(types<float>, erased(detail::byte_types), erased(detail::byte_types),
                   erased(detail::byte_types));

  static void shape(ShapeContext& node) {
    node.set_output(0, detail::linear_shapes(node, 3).output);
    detail::expect_by_line<QLinearMatMul>(node, {1, 2}, 0, -1);
    detail::expect_by_line<QLinearMatMul>(node, {4, 5}, 3, -2);
    detail::expect_one_or<QLinearMatMul>(node, {6, 7});
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Shape{128, 384}, one, one, Workload::weights({384, 1536}), one, one, one, one},
            {},
            detail::integer_product_operations};
  }

  template <class TS, class T1, class T2, class T3>
  struct Kernel : detail::IntegerProduct {
    explicit Kernel(const KernelInfo& info) : IntegerProduct{info, 3} {}

    void run(RunContext& context, const Plan& plan, In<T1> a, In<TS> a_scale, In<T1> a_zero,
             In<T2> b, In<TS> b_scale, In<T2> b_zero, In<TS> y_scale, In<T3> y_zero,
             Out<T3> y) const {
      multiply(context, plan, {a, a_scale, a_zero}, {b, b_scale, b_zero},
               {.kind = compute::IntegerOutput::Kind::bytes,
                .data = y.data(),
                .columns = 0,
                .y = detail::quantization_of(y.type(), y_scale, y_zero)});
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
