#pragma once

#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/fused_epilogue.hpp>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/linear/matmul_shapes.hpp>

namespace tenon::ops::inline TENON_ABI {

// alpha * A B + bias, and the rest of an epilogue. B is one matrix.
struct FusedMatMul {
  static constexpr auto schema = with_epilogue(
      "FusedMatMul", opsets(1, 1), domain(internal_domain), input("A", "T"), input("B", "T"),
      input("bias", "T", Arg::optional), output("Y", "T"), constraint("T", types<float>),
      attribute<float>("alpha"), attribute<bool>("transB"));

  static std::optional<EpilogueInputs> epilogue(const GraphEditor& graph, Node& node) {
    return {{.addend = 3, .bias = 2, .columns = detail::constant_columns(graph, node)}};
  }
  static constexpr auto rules = graph_rules(schema, {.epilogue = epilogue});

  static constexpr auto fuses = patterns(schema, "transB = Transpose(B); MatMul(A, transB)");

  static bool accepts(const KernelInfo& info) {
    const OptionalIn<Any> b = info.constant<Any>(1);
    return b && b->shape().rank() == 2;
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic())
      return FusedEpilogue::set_output(node, detail::symbolic_product(node), 3);
    expect_rank("B", node.shape(1), 2);
    const detail::MatMulShapes shapes = detail::linear_shapes(node, 1);
    if (node.has_input(2)) expect_shape("bias", node.shape(2), {shapes.columns});
    FusedEpilogue::set_output(node, shapes.output, 3);
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({384, 1536}), Workload::weights({1536})},
            {{"activation", "Gelu"}},
            2.0 * 128 * 384 * 1536};
  }

  template <class T, class Pinned>
  class Kernel {
   public:
    struct Plan {
      Index rows;
      Scratch<std::byte> packed;
      FusedEpilogue::Plan epilogue;
    };

    explicit Kernel(const KernelInfo& info)
        : alpha_{info.attribute("alpha", 1.0F)},
          transposes_{info.attribute("transB", false)},
          weights_{pack(info)},
          epilogue_{info, Pinned{}, 3} {}

    Plan plan(PlanContext& node) const {
      const detail::MatMulShapes shapes = detail::linear_shapes(node, 1);
      node.report_depth(shapes.depth);
      return {shapes.rows,
              node.scratch<std::byte>(weights_.scratch_bytes(shapes.rows, shapes.depth,
                                                             shapes.columns, node.threads())),
              epilogue_.plan(node, shapes.output)};
    }

    std::optional<Reach> reach(const BandContext& node) const {
      if (!epilogue_.takes_bands(node, detail::linear_shapes(node, 1).output)) return {};
      return detail::rows_reach(node, weights_.is_packed(), {0, 3});
    }

    void run(RunContext& context, const Plan& plan, In<T> a, In<T> b, OptionalIn<T> bias,
             OptionalIn<T> z, Out<T> y) const {
      const compute::Matrix<float> right = matrix(b);
      epilogue_.run(
          context, plan.epilogue, bias, z,
          y, [&](float* output, const compute::Epilogue& steps) __attribute__((always_inline)) {
            const compute::GemmOutput c{
                output,
                right.columns,
                right.columns,
                {alpha_, steps.bias, steps.residual, steps.clamp, steps.activation}};
            weights_.multiply(context.threads(), {a.data(), plan.rows, right.rows}, 0, right, c,
                              context.scratch(plan.packed));
          });
    }

   private:
    PackedWeights pack(const KernelInfo& info) const {
      const OptionalIn<float> b = info.constant<float>(1);
      PackedWeights weights{choose_gemm<Pinned>(info, b.has_value())};
      if (!b || b->shape().rank() != 2) return weights;
      weights.pack(matrix(*b));
      weights.offer_to(info, {info, Pinned{}});
      info.report_variant("packed");
      info.release(1);
      return weights;
    }

    compute::Matrix<float> matrix(In<float> b) const {
      return detail::as_matrix(b.data(), b.shape(), transposes_);
    }

    float alpha_;
    bool transposes_;
    PackedWeights weights_;
    FusedEpilogue epilogue_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
