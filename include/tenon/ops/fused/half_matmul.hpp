#pragma once

#include <tenon/ops/fused/matmul.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Finds the products whose weights are widened from 16 bits, and perhaps transposed.
inline void keep_half_weights(GraphEditor& graph) {
  for (const NodeId id : graph.nodes()) {
    if (!graph.is(id, "MatMul") && !graph.is(id, "Gemm")) continue;
    Node product = graph.node(id);
    const ValueId wide = product.inputs[1];
    if (graph.value(wide).type != type_of<float> || product.has("beta") || product.has("transA"))
      continue;
    bool transposes = read_attribute(product.attributes, "transB", false);
    ValueId stored = wide;
    for (bool is_cast = false;;) {
      const NodeId source = graph.producer(stored);
      if (graph.is(source, "Transpose") && !graph.node(source).has("perm")) {
        transposes = !transposes;
      } else if (!graph.is(source, "Cast") || std::exchange(is_cast, true)) {
        break;
      }
      stored = graph.node(source).inputs[0];
    }
    const Tensor* weights = graph.constant(stored);
    if (weights == nullptr || weights->shape().rank() != 2 ||
        !types<Float16, BFloat16>.contains(weights->type()))
      continue;
    const Tensor* bias = graph.constant(product.input(2));
    if (product.input(2) != no_value &&
        (bias == nullptr || bias->shape() != Shape{weights->shape()[transposes ? 0 : 1]}))
      continue;
    product.set_operator("tenon.HalfMatMul");
    product.inputs[1] = stored;
    product.set({"transB", transposes ? 1 : 0});
    if (!graph.can_run(product)) continue;
    graph.replace(id, std::move(product));
    graph.prune(wide);
  }
}

}  // namespace detail

// FusedMatMul for weights that stay in 16 bits. They are widened in registers.
struct HalfMatMul {
  static constexpr auto schema =
      with_epilogue("HalfMatMul", opsets(1, 1), domain(internal_domain), input<float>("A"),
                    input("B", "H"), input<float>("bias", Arg::optional), output<float>("Y"),
                    constraint("H", types<Float16, BFloat16>), attribute<float>("alpha"),
                    attribute<bool>("transB"));
  static constexpr auto built_for = kernel_types(erased(types<Float16, BFloat16>));
  static constexpr auto rules = graph_rules(
      schema, {.epilogue = FusedMatMul::epilogue,
               .pass = {"keep_half_weights", Phase::lowered, detail::keep_half_weights}});
  static constexpr auto shape = FusedMatMul::shape;
  static constexpr auto workload = FusedMatMul::workload;

  template <class H, class Pinned>
  class Kernel {
   public:
    struct Plan {
      detail::MatMulShapes shapes;
      Scratch<std::byte> packed;
      FusedEpilogue::Plan epilogue;
    };

    explicit Kernel(const KernelInfo& info)
        : alpha_{info.attribute("alpha", 1.0F)},
          transposes_{info.attribute("transB", false)},
          gemm_{pack(info)},
          epilogue_{info, Pinned{}, 3} {}

    Plan plan(PlanContext& node) const {
      const detail::MatMulShapes shapes = detail::linear_shapes(node, 1);
      node.report_depth(shapes.depth);
      return {shapes,
              node.scratch<std::byte>(
                  is_packed() ? 0 : compute::Gemm::most_packed_bytes(shapes.depth, shapes.columns)),
              epilogue_.plan(node, shapes.output)};
    }

    std::optional<Reach> reach(const BandContext& node) const {
      if (!epilogue_.takes_bands(node, detail::linear_shapes(node, 1).output)) return {};
      return detail::rows_reach(node, is_packed(), {0, 3});
    }

    void run(RunContext& context, const Plan& plan, In<float> a, In<H> b, OptionalIn<float> bias,
             OptionalIn<float> z, Out<float> y) const {
      const detail::MatMulShapes& shapes = plan.shapes;
      std::byte* packed = is_packed() ? packed_.data() : context.scratch(plan.packed);
      if (!is_packed()) gemm_.pack_halves(matrix(b.data(), b.shape()), packed);
      epilogue_.run(context, plan.epilogue, bias, z, y,
                    [&](float* output, compute::Epilogue steps) {
                      steps.alpha = alpha_;
                      gemm_.multiply(context.threads(),
                                     compute::Matrix<float>{a.data(), shapes.rows, shapes.depth},
                                     packed, {output, shapes.columns, shapes.columns, steps});
                    });
    }

   private:
    bool is_packed() const { return packed_.size() > 0; }

    compute::Matrix<std::uint16_t> matrix(const void* data, const Shape& shape) const {
      return detail::as_matrix(static_cast<const std::uint16_t*>(data), shape, transposes_);
    }

    compute::Gemm pack(const KernelInfo& info) {
      const OptionalIn<Any> b = info.constant<Any>(1);
      const bool packs = b && b->shape().rank() == 2 && b->size() > 0;
      const bool rounds = packs && info.config()[options::gemm_precision] == Precision::bf16;
      const compute::Gemm gemm = rounds ? choose_gemm<Pinned>(info, true)
                                        : compute::Gemm::widening(info.cpu(), info.input_type(1));
      if (!rounds) info.report_variant(text(info.cpu().isa, " ", gemm.name()));
      FipChoice{info, Pinned{}}.report(info, false);
      if (!packs) return gemm;
      const Tensor stored = rounds && b->type() != type_of<BFloat16>
                                ? converted(b->borrow(), type_of<BFloat16>)
                                : b->borrow();
      const compute::Matrix<std::uint16_t> weights = matrix(stored.data(), stored.shape());
      packed_ = Buffer{gemm.packed_bytes(weights.rows, weights.columns)};
      gemm.pack_halves(weights, packed_.data());
      info.report_variant("packed");
      info.release(1);
      return gemm;
    }

    float alpha_;
    bool transposes_;
    Buffer packed_;
    compute::Gemm gemm_;
    FusedEpilogue epilogue_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
