#pragma once

#include <tenon/ops/quantized/integer_conv.hpp>

namespace tenon::ops::inline TENON_ABI {

struct ConvInteger {
  static constexpr auto schema =
      conv_schema("ConvInteger", opsets(10, newest_opset), input("x", "T1"), input("w", "T2"),
                  input("x_zero_point", "T1", Arg::optional),
                  input("w_zero_point", "T2", Arg::optional), output<std::int32_t>("y"),
                  constraint("T1", detail::byte_types), constraint("T2", detail::byte_types));
  static constexpr detail::IntegerConv::Positions positions{1, 3, -1};

  static void shape(ShapeContext& node) {
    detail::IntegerConv::set_output(node, positions);
    if (node.is_symbolic()) return;
    detail::expect_one_or<ConvInteger>(node, {2});
    detail::expect_one_or<ConvInteger>(node, {3}, node.shape(1)[0]);
  }

  static Workload workload() {
    return {{Shape{1, 64, 56, 56}, Workload::weights({64, 64, 3, 3})},
            {{"pads", {1, 1, 1, 1}}},
            detail::integer_conv_operations};
  }

  struct Kernel : detail::IntegerConv {
    explicit Kernel(const KernelInfo& info) : IntegerConv{info, positions} {}

    void run(RunContext& context, const Plan& plan, In<Any> x, In<Any> w, OptionalIn<Any> x_zero,
             OptionalIn<Any> w_zero, Out<std::int32_t> y) const {
      convolve(context, plan, x, w,
               {.kind = compute::IntegerOutput::Kind::sums,
                .data = y.data(),
                .columns = 0,
                .a = detail::quantization_of(x.type(), {}, x_zero),
                .b = detail::quantization_of(w.type(), {}, w_zero)});
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
