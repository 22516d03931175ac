#pragma once

#include <tenon/compute/gemm/double_gemm.hpp>
#include <tenon/compute/gemm/eigen_gemm.hpp>
#include <tenon/compute/gemm/row_product.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/linear/matmul_shapes.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class FloatMatMul {
 public:
  struct Plan {
    MatMulShapes shapes;
    bool is_unpacked;
    Index lane_bytes;
    Scratch<std::byte> packed;
  };

  FloatMatMul(const KernelInfo& info, const compute::Gemm& gemm, const FipChoice& fip)
      : weights_{gemm}, row_product_{compute::resolve<compute::RowProduct>(info.cpu())} {
    const OptionalIn<float> b = info.constant<float>(1);
    if (!b || b->shape().rank() == 0 || b->size() == 0) return;
    const Shape& shape = b->shape();
    const Index depth = shape[std::max<Index>(shape.rank() - 2, 0)];
    const Index columns = shape.rank() == 1 ? 1 : shape.back();
    weights_.pack({b->data(), depth, columns}, b->size() / (depth * columns), depth * columns);
    if (b->size() == depth * columns) weights_.offer_to(info, fip);
    info.report_variant("packed");
    info.release(1);
  }

  Plan plan(PlanContext& node) const {
    const MatMulShapes shapes{node.shape(0), node.shape(1), node.strides(1)};
    node.report_depth(shapes.depth);
    const bool is_unpacked = weights_.is_better_unpacked(
        shapes.rows,
        {nullptr, shapes.depth, shapes.columns, shapes.b_row_stride, shapes.b_column_stride});
    const Index lane_bytes = is_unpacked ? 0
                                         : weights_.scratch_bytes(shapes.rows, shapes.depth,
                                                                  shapes.columns, node.threads());
    const Index lanes = std::min<Index>(node.threads(), shapes.batch.count());
    return {shapes, is_unpacked, lane_bytes,
            node.scratch<std::byte>(checked_multiply(lane_bytes, lanes))};
  }

  std::optional<Reach> reach(const BandContext& node) const {
    return rows_reach(node, weights_.is_packed(), {0});
  }

  void run(RunContext& context, const Plan& plan, In<float> a, In<float> b, Out<float> y) const {
    plan.shapes.for_each_product(
        context.threads(), a.data(), b.data(),
        [&](const auto& product, int lane, const Threads& threads) {
          const Index columns = product.b.columns;
          float* output = y.data() + product.number * product.a.rows * columns;
          if (plan.is_unpacked)
            return compute::multiply_row(threads, row_product_, product.a.data, product.b, 1,
                                         output);
          std::byte* scratch = context.scratch(plan.packed) + lane * plan.lane_bytes;
          weights_.multiply(threads, product.a, product.b_number, product.b, {output, columns},
                            scratch);
        });
  }

 private:
  PackedWeights weights_;
  compute::RoutinePointer<compute::RowProduct> row_product_;
};

}  // namespace detail

struct MatMul {
  static constexpr TypeSet wide_integers = index_types | types<std::uint32_t, std::uint64_t>;

  static constexpr auto schema = tenon::schema("MatMul", opsets(1, newest_opset), input("A", "T"),
                                               input("B", "T", Arg::strided), output("Y", "T"),
                                               constraint("T", float_types | wide_integers));
  static constexpr auto rules = graph_rules(schema, {.epilogue = detail::become_fused_matmul});
  static constexpr auto built_for = kernel_types(native_float_types | wide_integers);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return node.set_output(0, detail::symbolic_product(node));
    node.set_output(0, detail::MatMulShapes{node.shape(0), node.shape(1)}.output);
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({384, 1536})}, {}, 2.0 * 128 * 384 * 1536};
  }

  template <class T, class Pinned>
  struct Kernel {
    explicit Kernel(const KernelInfo& info) { detail::report_other_product(info, "eigen"); }

    static detail::MatMulShapes plan(PlanContext& node) {
      return {node.shape(0), node.shape(1), node.strides(1)};
    }

    void run(RunContext& context, const detail::MatMulShapes& shapes, In<T> a, In<T> b,
             Out<T> y) const {
      using U = std::make_unsigned_t<T>;
      shapes.for_each_product(
          context.threads(), reinterpret_cast<const U*>(a.data()),
          reinterpret_cast<const U*>(b.data()),
          [&](const auto& product, int, const Threads& threads) {
            compute::eigen_multiply(
                threads, product.a, product.b,
                reinterpret_cast<U*>(y.data()) + product.number * shapes.rows * shapes.columns);
          });
    }
  };

  template <class Pinned>
  struct Kernel<double, Pinned> {
    explicit Kernel(const KernelInfo& info) : multiply{info.cpu()} {
      detail::report_other_product(info, text(info.cpu().isa));
    }
    static detail::MatMulShapes plan(PlanContext& node) {
      return {node.shape(0), node.shape(1), node.strides(1)};
    }
    void run(RunContext& context, const detail::MatMulShapes& shapes, In<double> a, In<double> b,
             Out<double> y) const {
      shapes.for_each_product(context.threads(), a.data(), b.data(),
                              [&](const auto& product, int, const Threads& threads) {
                                multiply(threads, product.a, product.b,
                                         y.data() + product.number * shapes.rows * shapes.columns);
                              });
    }

    compute::DoubleGemm multiply;
  };

  template <class Pinned>
  struct Kernel<float, Pinned> : detail::FloatMatMul {
    explicit Kernel(const KernelInfo& info)
        : FloatMatMul{info,
                      choose_gemm<Pinned>(info, info.constant<float>(1).has_value()),
                      {info, Pinned{}}} {}
  };
};

}  // namespace tenon::ops::inline TENON_ABI
