#pragma once

#include <tenon/compute/gemm/double_gemm.hpp>
#include <tenon/compute/gemm/row_product.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/graph/rules.hpp>
#include <tenon/ops/common/packed_weights.hpp>
#include <tenon/ops/linear/matmul_shapes.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class GemmSettings {
 public:
  explicit GemmSettings(const NodeView& node)
      : alpha{node.attribute("alpha", 1.0F)},
        beta{node.attribute("beta", 1.0F)},
        transposes_a{node.attribute("transA", false)},
        transposes_b{node.attribute("transB", false)} {}

  // y += beta * c, with c broadcast. A beta of zero ignores c, even a NaN.
  template <class T>
  void add_c(const OptionalIn<T>& c, Out<T> y) const {
    if (!c || beta == 0) return;
    const Shape strides = broadcast_strides(c->shape(), y.shape());
    T* to = y.data();
    for (Index row = 0; row < y.shape()[0]; ++row) {
      for (Index column = 0; column < y.shape()[1]; ++column)
        *to++ += beta * (*c)[row * strides[0] + column * strides[1]];
    }
  }

  float alpha;
  float beta;
  bool transposes_a;
  bool transposes_b;
};

class FloatGemm {
 public:
  struct Plan {
    compute::StridedCopy transpose_a;
    Scratch<float> a;
    Scratch<std::byte> packed_b;
    bool c_is_bias;
  };

  FloatGemm(const KernelInfo& info, const compute::Gemm& gemm, const FipChoice& fip)
      : settings_{info},
        weights_{gemm},
        row_product_{compute::resolve<compute::RowProduct>(info.cpu())} {
    const OptionalIn<float> b = info.constant<float>(1);
    if (!b || b->shape().rank() != 2) return;
    weights_.pack(as_matrix(b->data(), b->shape(), settings_.transposes_b));
    weights_.offer_to(info, fip);
    info.report_variant("packed");
    info.release(1);
  }

  Plan plan(PlanContext& node) const {
    const Shape& a = node.shape(0);
    const Index columns = node.output_shape(0)[1];
    node.report_depth(a[settings_.transposes_a ? 0 : 1]);
    const bool is_row = node.has_input(2) && node.shape(2).rank() > 0 &&
                        node.shape(2).back() == columns && node.shape(2).count() == columns;
    return {
        compute::StridedCopy::transposing(type_of<float>, a, std::array<Index, 2>{1, 0}),
        node.scratch<float>(settings_.transposes_a ? a.count() : 0),
        node.scratch<std::byte>(weights_.scratch_bytes(
            node.output_shape(0)[0], a[settings_.transposes_a ? 0 : 1], columns, node.threads())),
        is_row && settings_.beta == 1};
  }

  std::optional<Reach> reach(const BandContext& node) const {
    // Adding C as a bias rounds differently, so that choice must not depend on a band's height.
    if (settings_.transposes_a || (node.has_input(2) && node.shape(2).rank() != 1)) return {};
    return rows_reach(node, weights_.is_packed(), {0});
  }

  void run(RunContext& context, const Plan& plan, In<float> a, In<float> b, OptionalIn<float> c,
           Out<float> y) const {
    const Threads& threads = context.threads();
    const compute::Matrix<float> right = as_matrix(b.data(), b.shape(), settings_.transposes_b);
    compute::Matrix<float> left{a.data(), y.shape()[0], right.rows};
    if (settings_.transposes_a) {
      plan.transpose_a(threads, a.data(), context.scratch(plan.a));
      left.data = context.scratch(plan.a);
    }
    if (weights_.is_better_unpacked(left.rows, right)) {
      compute::multiply_row(threads, row_product_, left.data, right, settings_.alpha, y.data());
      return settings_.add_c(c, y);
    }
    weights_.multiply(threads, left, 0, right,
                      {y.data(),
                       right.columns,
                       right.columns,
                       {settings_.alpha, plan.c_is_bias ? data_or_null(c) : nullptr}},
                      context.scratch(plan.packed_b));
    if (!plan.c_is_bias) settings_.add_c(c, y);
  }

 private:
  GemmSettings settings_;
  PackedWeights weights_;
  compute::RoutinePointer<compute::RowProduct> row_product_;
};

}  // namespace detail

// Y = alpha * A * B + beta * C
struct Gemm {
  static constexpr auto schema = tenon::schema(
      "Gemm", opsets(7, newest_opset), input("A", "T"), input("B", "T"),
      input("C", "T", Arg::optional), output("Y", "T"),
      constraint("T", float_types | index_types | types<std::uint32_t, std::uint64_t>),
      attribute<float>("alpha"), attribute<float>("beta"), attribute<bool>("transA"),
      attribute<bool>("transB"));

  static void normalize(GraphEditor& graph, NodeId id) {
    drop_defaults(graph, id, {{"alpha", 1.0F}, {"beta", 1.0F}, {"transA", 0}});
  }
  static constexpr auto rules =
      graph_rules(schema, {.normalize = normalize, .epilogue = detail::become_fused_matmul});

  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    const detail::GemmSettings settings{node};
    if (node.is_symbolic())
      return node.set_output(0, {node.symbolic_shape(0, 2)[settings.transposes_a ? 1 : 0],
                                 node.symbolic_shape(1, 2)[settings.transposes_b ? 0 : 1]});
    expect_rank("A", node.shape(0), 2);
    expect_rank("B", node.shape(1), 2);
    const auto a = detail::as_matrix<float>(nullptr, node.shape(0), settings.transposes_a);
    const auto b = detail::as_matrix<float>(nullptr, node.shape(1), settings.transposes_b);
    if (a.columns != b.rows) {
      fail("cannot multiply shapes ", Shape{a.rows, a.columns}, " and ", Shape{b.rows, b.columns},
           ": the inner dimensions differ");
    }
    if (node.has_input(2)) expect_broadcasts_to("C", node.shape(2), {a.rows, b.columns});
    node.set_output(0, {a.rows, b.columns});
  }

  static Workload workload() {
    return {{Shape{128, 384}, Workload::weights({1536, 384}), Workload::weights({1536})},
            {{"transB", 1}},
            2.0 * 128 * 384 * 1536};
  }

  template <class T, class Pinned>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : settings_{info}, multiply_{info.cpu()} {
      detail::report_other_product(info, text(info.cpu().isa));
    }

    void run(RunContext& context, In<T> a, In<T> b, OptionalIn<T> c, Out<T> y) const {
      multiply_(context.threads(), detail::as_matrix(a.data(), a.shape(), settings_.transposes_a),
                detail::as_matrix(b.data(), b.shape(), settings_.transposes_b), y.data());
      for (T& value : y) value *= settings_.alpha;
      settings_.add_c(c, y);
    }

   private:
    detail::GemmSettings settings_;
    compute::DoubleGemm multiply_;
  };

  template <class Pinned>
  class Kernel<float, Pinned> : public detail::FloatGemm {
   public:
    explicit Kernel(const KernelInfo& info)
        : FloatGemm{info,
                    choose_gemm<Pinned>(info, info.constant<float>(1).has_value()),
                    {info, Pinned{}}} {}
  };
};

}  // namespace tenon::ops::inline TENON_ABI
