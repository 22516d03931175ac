// Operators on bytes that ONNX Runtime's quantiser writes in its QOperator form. Most are the float
// operator between a DequantizeLinear and a QuantizeLinear.
#pragma once

#include <tenon/ops/conv/conv_window.hpp>
#include <tenon/ops/quantized/byte_types.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// These two read consecutive inputs, from the given position on.
inline FunctionBuilder::Value dequantized(FunctionBuilder& f, Index bytes) {
  return f("DequantizeLinear", {f.input(bytes), f.input(bytes + 1), f.input(bytes + 2)});
}

inline FunctionBuilder::Value quantized(FunctionBuilder& f, FunctionBuilder::Value x, Index scale) {
  return f("QuantizeLinear", {x, f.input(scale), f.input(scale + 1)},
           {{"output_dtype", f.output_type(0)}});
}

struct QLinearUnary {
  template <class... Parts>
  static consteval auto schema_for(std::string_view name, const Parts&... parts) {
    return schema(name, opsets(1, 1), domain(microsoft_domain), input("X", "T"),
                  input<float>("X_scale"), input("X_zero_point", "T", Arg::optional),
                  input<float>("Y_scale"), input("Y_zero_point", "T", Arg::optional),
                  output("Y", "T"), constraint("T", byte_types), parts...);
  }

  static Workload workload_with(Attributes attributes) {
    const Workload::Input one = one_number();
    return {{Shape{1, 64, 32, 32}, one, one, one, one}, std::move(attributes)};
  }
  static Workload workload() { return workload_with({}); }
};

}  // namespace detail

struct QLinearSigmoid : detail::QLinearUnary {
  static constexpr auto schema = schema_for("QLinearSigmoid");

  static void expand(FunctionBuilder& f) {
    f.output(0, detail::quantized(f, f("Sigmoid", {detail::dequantized(f, 0)}), 3));
  }
};

struct QLinearLeakyRelu : detail::QLinearUnary {
  static constexpr auto schema = schema_for("QLinearLeakyRelu", attribute<float>("alpha"));

  static void expand(FunctionBuilder& f) {
    f.output(0,
             detail::quantized(f, f("LeakyRelu", {detail::dequantized(f, 0)}, f.attributes()), 3));
  }
};

// `opset` is the opset of the Softmax that this node replaces.
struct QLinearSoftmax : detail::QLinearUnary {
  static constexpr auto schema =
      schema_for("QLinearSoftmax", attribute<Index>("axis"), required_attribute<Index>("opset"));

  static void expand(FunctionBuilder& f) {
    const auto x = detail::dequantized(f, 0);
    const auto axis = f.attribute<Index>("axis", -1);
    const auto y = f.attribute<Index>("opset") >= 13
                       ? f("Softmax", {x}, "axis", axis)
                       : f.reshape(f("Softmax", {f("Flatten", {x}, "axis", axis)}), f.dims(x));
    // ONNX Runtime multiplies by floor(1 / scale), instead of dividing by the scale.
    const auto steps = f("Floor", {f("Div", {f.number(1, x), f.input(3)})});
    f.output(0, f("QuantizeLinear", {f("Mul", {y, steps}), f.number(1, x), f.input(4)},
                  {{"output_dtype", f.output_type(0)}}));
  }

  static Workload workload() { return workload_with({{"opset", 13}}); }
};

struct QLinearAveragePool : detail::QLinearUnary {
  static constexpr auto schema =
      schema_for("QLinearAveragePool", attribute<std::string_view>("auto_pad"),
                 attribute<bool>("ceil_mode"), attribute<bool>("channels_last"),
                 attribute<bool>("count_include_pad"), required_attribute<Ints>("kernel_shape"),
                 attribute<Ints>("pads"), attribute<Ints>("strides"));

  static void expand(FunctionBuilder& f) {
    const auto y =
        f(f.attribute("channels_last", false) ? "tenon.ChannelsLastAveragePool" : "AveragePool",
          {detail::dequantized(f, 0)},
          f.attributes(
              {"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}));
    // A mean is often halfway between two bytes, so it matters that ONNX Runtime adds the zero
    // point before it rounds.
    const auto steps = f.plus(f("Div", {y, f.input(3)}), f.cast(f.input(4), type_of<float>));
    f.output(0, f("QuantizeLinear", {steps, f.number(1, y)}, {{"output_dtype", f.output_type(0)}}));
  }

  static Workload workload() { return workload_with({{"kernel_shape", {2, 2}}}); }
};

struct QLinearWhere {
  static constexpr auto schema = tenon::schema(
      "QLinearWhere", opsets(1, 1), domain(detail::microsoft_domain), input<bool>("condition"),
      input("X", "T"), input<float>("x_scale"), input("x_zero_point", "T"), input("Y", "T"),
      input<float>("y_scale"), input("y_zero_point", "T"), input<float>("z_scale"),
      input("z_zero_point", "T"), output("Z", "T"), constraint("T", detail::byte_types));

  static void expand(FunctionBuilder& f) {
    f.output(
        0,
        detail::quantized(
            f, f("Where", {f.input(0), detail::dequantized(f, 1), detail::dequantized(f, 4)}), 7));
  }

  static Workload workload() {
    const Shape x = Workload::usual_shape();
    const Workload::Input one = detail::one_number();
    return {{x, x, one, one, x, one, one, one, one}};
  }
};

// Each part is three inputs: its bytes, its scale and its zero point.
struct QLinearConcat {
  static constexpr auto schema = tenon::schema(
      "QLinearConcat", opsets(1, 1), domain(detail::microsoft_domain), input<float>("Y_scale"),
      input("Y_zero_point", "T"), input("inputs", "TV", Arg::variadic | Arg::heterogeneous),
      output("Y", "T"), constraint("T", detail::byte_types),
      constraint("TV", detail::byte_types | types<float>), required_attribute<Index>("axis"));

  static void expand(FunctionBuilder& f) {
    if (f.input_count() % 3 != 2)
      fail("expected 2 inputs and then 3 for each part, found ", f.input_count());
    std::vector<FunctionBuilder::Value> parts;
    for (Index i = 2; i < f.input_count(); i += 3)
      parts.push_back(detail::quantized(f, detail::dequantized(f, i), 0));
    f.output(0, f.node("Concat", parts, f.attributes(), 1)[0]);
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    const Workload::Input x = Workload::Input{Workload::usual_shape()}.as(type_of<std::uint8_t>);
    const Workload::Input zero = one.as(type_of<std::uint8_t>);
    return {{one, one, x, one, zero, x, one, zero}, {{"axis", 1}}};
  }
};

// ONNX Runtime's optimiser writes these two when it makes a quantised network channels-last.
struct MsQLinearConv {
  static constexpr auto schema = conv_schema(
      "QLinearConv", opsets(1, 1), domain(detail::microsoft_domain), input("x", "T1"),
      input<float>("x_scale"), input("x_zero_point", "T1"), input("w", "T2"),
      input<float>("w_scale"), input("w_zero_point", "T2"), input<float>("y_scale"),
      input("y_zero_point", "T3"), input<std::int32_t>("B", Arg::optional), output("y", "T3"),
      constraint("T1", detail::byte_types), constraint("T2", detail::byte_types),
      constraint("T3", detail::byte_types), attribute<bool>("channels_last"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f.node("tenon.QuantizedConv", f.inputs(), f.attributes(), 1)[0]);
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Shape{1, 28, 28, 64}, one, one, Workload::weights({64, 64, 1, 1}), one, one, one, one},
            {{"channels_last", 1}},
            2.0 * 28 * 28 * 64 * 64};
  }
};

struct MsNhwcMaxPool {
  static constexpr auto schema =
      window_schema("NhwcMaxPool", opsets(1, 1), domain(detail::microsoft_domain), input("x", "T"),
                    output("y", "T"), constraint("T", detail::byte_types),
                    required_attribute<Ints>("kernel_shape"), attribute<bool>("ceil_mode"));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("tenon.ChannelsLastMaxPool", {f.input(0)}, f.attributes()));
  }

  static Workload workload() { return {{Shape{1, 56, 56, 64}}, {{"kernel_shape", {2, 2}}}}; }
};

}  // namespace tenon::ops::inline TENON_ABI
