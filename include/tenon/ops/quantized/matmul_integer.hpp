#pragma once

#include <tenon/ops/quantized/integer_product.hpp>

namespace tenon::ops::inline TENON_ABI {

struct MatMulInteger {
  static constexpr auto schema =
      tenon::schema("MatMulInteger", opsets(10, newest_opset), input("A", "T1"), input("B", "T2"),
                    input("a_zero_point", "T1", Arg::optional),
                    input("b_zero_point", "T2", Arg::optional), output<std::int32_t>("Y"),
                    constraint("T1", detail::byte_types), constraint("T2", detail::byte_types));

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return node.set_output(0, detail::symbolic_product(node));
    node.set_output(0, detail::linear_shapes(node, 1).output);
    detail::expect_by_line<MatMulInteger>(node, {2}, 0, -1);
    detail::expect_by_line<MatMulInteger>(node, {3}, 1, -2);
  }

  static Workload workload() {
    return {
        {Shape{128, 384}, Workload::weights({384, 1536})}, {}, detail::integer_product_operations};
  }

  struct Kernel : detail::IntegerProduct {
    explicit Kernel(const KernelInfo& info) : IntegerProduct{info, 1} {}

    void run(RunContext& context, const Plan& plan, In<Any> a, In<Any> b, OptionalIn<Any> a_zero,
             OptionalIn<Any> b_zero, Out<std::int32_t> y) const {
      multiply(context, plan, {a, {}, a_zero}, {b, {}, b_zero},
               {compute::IntegerOutput::Kind::sums, y.data(), 0});
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
