#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/fused_epilogue.hpp>
#include <tenon/ops/quantized/integer_product.hpp>

namespace tenon::ops::inline TENON_ABI {

// The float product of two quantised matrices, and an epilogue.
struct QuantizedMatMul {
  static constexpr auto schema =
      with_epilogue("QuantizedMatMul", opsets(1, 1), domain(internal_domain), input("A", "T1"),
                    input("B", "T2"), input<float>("bias", Arg::optional), input<float>("a_scale"),
                    input("a_zero", "T1", Arg::optional), input<float>("b_scale"),
                    input("b_zero", "T2", Arg::optional), output<float>("Y"),
                    constraint("T1", detail::byte_types), constraint("T2", detail::byte_types),
                    attribute<bool>("transB"), attribute<Index>("axis"));

  static std::optional<EpilogueInputs> epilogue(const GraphEditor& graph, Node& node) {
    return {{.addend = 7, .bias = 2, .columns = detail::constant_columns(graph, node)}};
  }
  static constexpr auto rules = graph_rules(schema, {.epilogue = epilogue});

  static constexpr auto fuses = patterns(
      schema, "Mul(Cast<to=1>(MatMulInteger(A, B, a_zero, b_zero)), Mul(a_scale, b_scale))", R"(
      a = shared DequantizeLinear(A, a_scale, a_zero);
      b = shared DequantizeLinear<axis>(B, b_scale, b_zero);
      MatMul(a, b) | Gemm<transB>(a, b, bias))");

  // B is one matrix, with a scale for all of it or for each column.
  static bool accepts(const KernelInfo& info) {
    const std::optional<Shape> b = info.fixed_shape(1);
    if (!b || b->rank() != 2 || !detail::are_single(info, {3, 4})) return false;
    const Index column_axis = info.attribute("transB", false) ? 0 : 1;
    const auto axis = info.attribute<Index>("axis", 1);
    const auto is_by_column = [&](Index input) {
      return info.fixed_shape(input) == Shape{(*b)[column_axis]};
    };
    const auto fits = [&](Index input) {
      return detail::are_single(info, {input}) ||
             (is_by_column(input) && (axis == column_axis || axis == column_axis - 2));
    };
    return fits(5) && fits(6) && (!info.has_input(2) || is_by_column(2));
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic())
      return FusedEpilogue::set_output(node, detail::symbolic_product(node), 7);
    expect_rank("B", node.shape(1), 2);
    const detail::MatMulShapes shapes = detail::linear_shapes(node, 1);
    if (node.has_input(2)) expect_shape("bias", node.shape(2), {shapes.columns});
    detail::expect_one_or<QuantizedMatMul>(node, {3, 4});
    detail::expect_one_or<QuantizedMatMul>(node, {5, 6}, shapes.columns);
    FusedEpilogue::set_output(node, shapes.output, 7);
  }

  static Workload workload() {
    const Workload::Input one = detail::one_number();
    return {
        {Shape{128, 384}, Workload::weights({384, 1536}), Workload::weights({1536}), one, one, one},
        {},
        detail::integer_product_operations};
  }

  static constexpr auto built_for =
      kernel_types(erased(detail::byte_types), erased(detail::byte_types));

  template <class T1, class T2, class Pinned>
  class Kernel {
   public:
    struct Plan {
      detail::IntegerProduct::Plan product;
      FusedEpilogue::Plan epilogue;
    };

    explicit Kernel(const KernelInfo& info) : product_{info, 1}, epilogue_{info, Pinned{}, 7} {}

    Plan plan(PlanContext& node) const {
      const detail::IntegerProduct::Plan product = product_.plan(node);
      return {product, epilogue_.plan(node, product.shapes.output)};
    }

    void run(RunContext& context, const Plan& plan, In<T1> a, In<T2> b, OptionalIn<float> bias,
             In<float> a_scale, OptionalIn<T1> a_zero, In<float> b_scale, OptionalIn<T2> b_zero,
             OptionalIn<float> z, Out<float> y) const {
      epilogue_.run(context, plan.epilogue, bias, z, y,
                    [&](float* output, const compute::Epilogue& epilogue) {
                      product_.multiply(context, plan.product, {a, a_scale, a_zero},
                                        {b, b_scale, b_zero},
                                        {.kind = compute::IntegerOutput::Kind::floats,
                                         .data = output,
                                         .columns = 0,
                                         .epilogue = epilogue});
                    });
    }

   private:
    detail::IntegerProduct product_;
    FusedEpilogue epilogue_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
