#pragma once

#include <tenon/ops/quantized/integer_product.hpp>

namespace tenon::ops::inline TENON_ABI {

// Gemm on bytes, from ONNX Runtime's quantiser. Without y_scale and y_zero_point, Y is float.
struct QGemm {
  static constexpr auto schema = tenon::schema(
      "QGemm", opsets(1, 1), domain(detail::microsoft_domain), input("A", "TA"),
      input<float>("a_scale"), input("a_zero_point", "TA"), input("B", "TB"),
      input<float>("b_scale"), input("b_zero_point", "TB"), input<std::int32_t>("C", Arg::optional),
      input<float>("y_scale", Arg::optional), input("y_zero_point", "TY", Arg::optional),
      output("Y", "TY"), constraint("TA", detail::byte_types), constraint("TB", detail::byte_types),
      constraint("TY", detail::byte_types | types<float>).from_attribute({}, type_of<float>),
      attribute<float>("alpha"), attribute<bool>("transA"), attribute<bool>("transB"));

  static void shape(ShapeContext& node) {
    expect_rank("A", node.shape(0), 2);
    expect_rank("B", node.shape(3), 2);
    const detail::MatMulShapes shapes =
        detail::linear_shapes(node, 3, node.attribute("transA", false));
    detail::expect_one_or<QGemm>(node, {1, 2, 7, 8});
    detail::expect_one_or<QGemm>(node, {4, 5}, shapes.columns);
    if (node.has_input(6)) expect_broadcasts_to("C", node.shape(6), shapes.output);
    if (node.has_input(7) != node.has_input(8) ||
        node.has_input(8) == (node.output_type(0) == type_of<float>))
      fail("expected y_scale with a y_zero_point of bytes, or neither");
    node.set_output(0, shapes.output);
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {{Shape{128, 384}, one, one, Workload::weights({384, 1536}), one, one},
            {},
            detail::integer_product_operations};
  }

  class Kernel : public detail::IntegerProduct {
   public:
    explicit Kernel(const KernelInfo& info)
        : IntegerProduct{info, 3}, alpha_{info.attribute("alpha", 1.0F)} {}

    struct Plan {
      IntegerProduct::Plan product;
      Shape c_strides;
      Index c_rows;  // the rows of C's broadcast copy, or zero if none is needed
      Scratch<std::int32_t> c;
    };

    Plan plan(PlanContext& node) const {
      const IntegerProduct::Plan product = IntegerProduct::plan(node);
      const Shape& y = product.shapes.output;
      if (!node.has_input(6)) return {product, {}, 0, {}};
      const Shape strides = broadcast_strides(node.shape(6), y);
      const Index rows = strides[0] != 0 ? y[0] : strides[1] == 0 ? 1 : 0;
      return {product, strides, rows, node.scratch<std::int32_t>(rows * y[1])};
    }

    void run(RunContext& context, const Plan& plan, In<Any> a, In<float> a_scale, In<Any> a_zero,
             In<Any> b, In<float> b_scale, In<Any> b_zero, OptionalIn<std::int32_t> c,
             OptionalIn<float> y_scale, OptionalIn<Any> y_zero, Out<Any> y) const {
      using enum compute::IntegerOutput::Kind;
      const Index columns = y.shape()[1];
      std::int32_t* spread = context.scratch(plan.c);
      for (Index i = 0; c && i < plan.c_rows * columns; ++i)
        spread[i] = (*c)[i / columns * plan.c_strides[0] + i % columns * plan.c_strides[1]];
      multiply(context, plan.product, {a, a_scale, a_zero}, {b, b_scale, b_zero},
               {.kind = y_zero ? bytes : floats,
                .data = y.data(),
                .columns = 0,
                .integer_bias = plan.c_rows > 0 ? spread : data_or_null(c),
                .epilogue = {alpha_},
                .y = detail::quantization_of(y.type(), y_scale, y_zero)},
               plan.c_rows > 1);
    }

   private:
    float alpha_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
