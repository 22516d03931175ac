#pragma once

#include <tenon/compute/attention/attention.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/ops/linear/matmul_shapes.hpp>

namespace tenon::ops::inline TENON_ABI {

// Attention, in the forms that exporters decompose it into. K is already transposed, as for MatMul.
// The inputs are read with their strides, so the nodes that split them into heads cost nothing.
struct FusedAttention {
  static constexpr Arg matrix_if_any = Arg::optional | Arg::strided;
  static constexpr auto schema = tenon::schema(
      "FusedAttention", opsets(1, 1), domain(internal_domain), input("Q", "T", Arg::strided),
      input("K", "T", Arg::strided), input("V", "T", Arg::strided),
      input("mask", "T", matrix_if_any), input<bool>("condition", matrix_if_any),
      input("fill", "T", Arg::optional), input("q_scale", "T", Arg::optional),
      input("k_scale", "T", Arg::optional), input("scale", "T", Arg::optional),
      input("divisor", "T", Arg::optional), output("Y", "T"), constraint("T", types<float>),
      attribute<bool>("filled_where_true"), attribute<bool>("without_nan"),
      // A query gives zeros if `mask` is minus infinity at every key.
      attribute<bool>("zero_if_hidden"));
  static constexpr auto fuses = patterns(schema, R"(
      product = MatMul(Mul(Q:2, q_scale) | Q:2, Mul(K:2, k_scale) | K:2);
      scores = Mul(product, scale) | Div(product, divisor) | product;
      filled_where_true = Where(condition, fill, scores);
      chosen = filled_where_true | Where(condition, scores, fill) | scores;
      weights = Softmax<axis=-1>(Add(chosen, mask) | chosen);
      without_nan = Where(IsNaN(weights), 0, weights);
      MatMul(without_nan | weights, V:2))");

  static constexpr Index matrices = 5;

  // The other inputs are single numbers.
  static bool accepts(const KernelInfo& info) {
    for (Index i = matrices; i < info.input_count(); ++i) {
      const std::optional<Shape> shape = info.fixed_shape(i);
      const bool single = shape && shape->rank() <= 2 && shape->count() == 1;
      if (info.has_input(i) && !single) return false;
    }
    return true;
  }

  // What each matrix is broadcast to: a mask can add to the batch, the queries and the keys.
  static std::array<Shape, matrices> whole_shapes(const ShapedNode& node) {
    for (Index i = 0; i < 3; ++i) expect_least_rank(schema.view().inputs[i].name, node.shape(i), 2);
    Shape scores = detail::MatMulShapes{node.shape(0), node.shape(1)}.output;
    for (Index i = 3; i < node.input_count(); ++i) {
      if (node.has_input(i) && i < matrices) scores = broadcast(scores, node.shape(i));
      if (node.has_input(i) && i >= matrices)
        expect_broadcasts_to(schema.view().inputs[i].name, node.shape(i), {1, 1});
    }
    scores.count();  // refuses an overflow, as for a tensor's shape
    const Shape y = detail::MatMulShapes{scores, node.shape(2)}.output;
    const auto batched = [&](Index rows, Index columns) {
      Shape shape{y.dims(0, y.rank() - 2)};
      shape.append(std::array{rows, columns});
      return shape;
    };
    const Index queries = y[y.rank() - 2];
    const Index depth = node.shape(0).back();
    const Index keys = scores.back();
    return {batched(queries, depth), batched(depth, keys), batched(keys, y.back()),
            batched(queries, keys), batched(queries, keys)};
  }

  static void shape(ShapeContext& node) {
    Shape y = whole_shapes(node)[0];
    y[y.rank() - 1] = node.shape(2).back();
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{12, 128, 64}, Shape{12, 64, 128}, Shape{12, 128, 64}, Shape{1, 128}},
            {},
            4.0 * 12 * 128 * 128 * 64};
  }

  template <class T>
  class Kernel {
   public:
    struct Plan {
      std::array<Shape, matrices> shapes;
      std::array<Shape, matrices> strides{};
      Shape batch{};
      Index part_queries = 0;  // the queries of one head that make up a task
      Index lane_bytes = 0;
      int lanes = 1;
      Scratch<std::byte> scratch{};
      std::optional<compute::StridedCopy> gather_q{};  // if its rows have gaps
      Scratch<T> q{};

      template <class U>
      compute::Matrix<U> matrix(Index input, const U* data, Index head) const {
        if (data == nullptr)
          return {nullptr, shapes[input][batch.rank()], shapes[input].back(), 0, 0};
        return {data + detail::matrix_offset(batch, strides[input], head),
                shapes[input][batch.rank()], shapes[input].back(), strides[input][batch.rank()],
                strides[input].back()};
      }
    };

    explicit Kernel(const KernelInfo& info)
        : attention_{info.cpu()},
          hides_{info.attribute("filled_where_true", false)},
          zeroes_nan_{info.attribute("without_nan", false)},
          zeroes_hidden_{info.attribute("zero_if_hidden", false)} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      Plan plan{whole_shapes(node)};
      for (Index i = 0; i < matrices; ++i) {
        if (node.has_input(i))
          plan.strides[i] = broadcast_strides(node.shape(i), node.strides(i), plan.shapes[i]);
      }
      if (const Shape& q = node.shape(0); q.back() > 1 && plan.strides[0].back() != 1) {
        plan.gather_q = {type_of<T>, q, StridedView{node.strides(0)}};
        plan.q = node.scratch<T>(q.count());
        plan.strides[0] = broadcast_strides(q, plan.shapes[0]);
      }
      const Shape& y = node.output_shape(0);
      plan.batch = Shape{y.dims(0, y.rank() - 2)};
      const Index heads = plan.batch.count();
      const Index queries = y[y.rank() - 2];
      const Index keys = plan.shapes[1].back();
      const Index depth = plan.shapes[0].back();
      node.report_operations(2.0 * static_cast<double>(heads * queries) *
                             static_cast<double>(keys) * static_cast<double>(depth + y.back()));
      plan.lanes = static_cast<int>(
          std::clamp<Index>(Shape{y.count(), keys}.count() >> 14, 1, node.threads()));
      // Each part packs the keys again, so a head is split only to balance the threads.
      const bool is_even = heads % plan.lanes == 0 || heads >= Index{4} * plan.lanes;
      plan.part_queries =
          is_even ? queries : std::min(queries, round_up(divide_up(queries, plan.lanes), 24));
      plan.lane_bytes = compute::Attention::scratch_bytes(plan.part_queries, depth, keys, y.back());
      plan.scratch = node.scratch<std::byte>(checked_multiply(plan.lanes, plan.lane_bytes));
      return plan;
    }

    void run(RunContext& context, const Plan& plan, In<T> q, In<T> k, In<T> v, OptionalIn<T> mask,
             OptionalIn<bool> condition, OptionalIn<T> fill, OptionalIn<T> q_scale,
             OptionalIn<T> k_scale, OptionalIn<T> scale, OptionalIn<T> divisor, Out<T> y) const {
      const auto number = [](const OptionalIn<T>& scalar) { return scalar ? scalar->value() : 1; };
      const float factor = number(q_scale) * number(k_scale) * number(scale) / number(divisor);
      if (plan.gather_q) (*plan.gather_q)(context.threads(), q.data(), context.scratch(plan.q));
      const float* all_queries = plan.gather_q ? context.scratch(plan.q) : q.data();
      const auto* choices = reinterpret_cast<const std::uint8_t*>(data_or_null(condition));
      const Index queries = y.shape()[plan.batch.rank()];
      const Index parts = divide_up(queries, plan.part_queries);
      context.threads()
          .at_most(plan.lanes)
          .for_each(plan.batch.count() * parts, [&](Index task, int lane) {
            context.throw_if_cancelled();
            const Index i = task / parts;
            const Index first = task % parts * plan.part_queries;
            const compute::AttentionHead head{plan.matrix(0, all_queries, i),
                                              plan.matrix(1, k.data(), i),
                                              plan.matrix(2, v.data(), i),
                                              y.data() + i * queries * y.shape().back(),
                                              factor,
                                              {plan.matrix(4, choices, i), hides_, number(fill),
                                               plan.matrix(3, data_or_null(mask), i)},
                                              zeroes_nan_,
                                              zeroes_hidden_};
            attention_(head.some_queries(first, std::min(plan.part_queries, queries - first)),
                       queries > 2, context.scratch(plan.scratch) + lane * plan.lane_bytes);
          });
    }

   private:
    compute::Attention attention_;
    bool hides_;
    bool zeroes_nan_;
    bool zeroes_hidden_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
