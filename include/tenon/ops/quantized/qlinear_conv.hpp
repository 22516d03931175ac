#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/quantized/integer_conv.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto qlinear_conv_schema(std::string_view name, OpsetRange opsets, TypeSet bias_types,
                                   const Parts&... parts) {
  return conv_schema(name, opsets, input("x", "T1"), input<float>("x_scale"),
                     input("x_zero_point", "T1"), input("w", "T2"), input<float>("w_scale"),
                     input("w_zero_point", "T2"), input<float>("y_scale"),
                     input("y_zero_point", "T3"), input("B", "T4", Arg::optional),
                     output("y", "T3"), constraint("T1", byte_types), constraint("T2", byte_types),
                     constraint("T3", byte_types), constraint("T4", bias_types), parts...);
}

template <class Op>
struct QLinearConvOperator {
  static constexpr IntegerConv::Positions positions{3, 5, 8};

  static void shape(ShapeContext& node) {
    IntegerConv::set_output(node, positions);
    if (node.is_symbolic()) return;
    expect_one_or<Op>(node, {1, 2, 6, 7});
    expect_one_or<Op>(node, {4, 5}, node.shape(3)[0]);
  }

  static bool channels_last(const ChannelsLastForm& form) {
    return form.become("tenon.QuantizedConv") && form.set_flag("channels_last");
  }

  static Workload workload() {
    const Workload::Input one = one_number();
    return {{Shape{1, 64, 56, 56}, one, one, Workload::weights({64, 64, 3, 3}), one, one, one, one},
            {{"pads", {1, 1, 1, 1}}},
            integer_conv_operations};
  }

  class Kernel : public IntegerConv {
   public:
    explicit Kernel(const KernelInfo& info)
        : IntegerConv{info, positions}, rectifies_{info.lenient().attribute("rectified", false)} {}

    void run(RunContext& context, const Plan& plan, In<Any> x, In<float> x_scale, In<Any> x_zero,
             In<Any> w, In<float> w_scale, In<Any> w_zero, In<float> y_scale, In<Any> y_zero,
             OptionalIn<Any> b, Out<Any> y) const {
      compute::IntegerOutput output{.kind = compute::IntegerOutput::Kind::bytes,
                                    .data = y.data(),
                                    .columns = 0,
                                    .a = quantization_of(x.type(), x_scale, x_zero),
                                    .b = quantization_of(w.type(), w_scale, w_zero),
                                    .y = quantization_of(y.type(), y_scale, y_zero)};
      if (b && b->type() == type_of<float>) {
        output.epilogue.bias = b->as<float>().data();
      } else if (b) {
        output.integer_bias = b->as<std::int32_t>().data();
      }
      if (rectifies_) output.epilogue.clamp.low = 0;
      convolve(context, plan, x, w, output);
    }

   private:
    bool rectifies_;
  };
};

}  // namespace detail

struct QLinearConv : detail::QLinearConvOperator<QLinearConv> {
  static constexpr auto schema =
      detail::qlinear_conv_schema("QLinearConv", opsets(10, newest_opset), types<std::int32_t>);
  static constexpr auto rules =
      graph_rules(schema, {.channels_last = channels_last, .filters_input = 3});
};

// QLinearConv in either layout, whose bias may be float.
struct QuantizedConv : detail::QLinearConvOperator<QuantizedConv> {
  static constexpr auto schema = detail::qlinear_conv_schema(
      "QuantizedConv", opsets(1, 1), types<std::int32_t, float>, domain(internal_domain),
      attribute<bool>("channels_last"), attribute<bool>("rectified"), attribute<Index>("axis"));
  static constexpr auto rules =
      graph_rules(schema, {.channels_last = channels_last, .filters_input = 3});
  static constexpr auto fuses = patterns(schema, R"(
      sums = Conv<auto_pad, dilations, group, kernel_shape, pads, strides>(
          shared DequantizeLinear(x, x_scale, x_zero_point),
          shared DequantizeLinear<axis>(w, w_scale, w_zero_point), B);
      rectified = Relu(sums);
      QuantizeLinear(rectified | sums, y_scale, y_zero_point))");

  // Only W may have several scales, one for each filter.
  static bool accepts(const KernelInfo& info) {
    return detail::are_single(info, {1, 2, 6, 7}) &&
           (detail::are_single(info, {4, 5}) || info.attribute<Index>("axis", 1) == 0);
  }
};

}  // namespace tenon::ops::inline TENON_ABI
