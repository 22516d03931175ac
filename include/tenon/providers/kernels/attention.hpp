// Two products for all heads at once. One kernel between them scales, masks and normalises.
#pragma once

#include <tenon/ops/fused/attention.hpp>
#include <tenon/providers/kernels/product.hpp>
#include <tenon/providers/kernels/rows.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view weigh_source = R"(
#define NUMBER(x) (x ? x[x##_at] : 1)

kernel void weigh(int rows, int length, OUT(float, scores), IN(float, mask), IN(uchar, condition),
                  IN(float, fill), IN(float, q_scale), IN(float, k_scale), IN(float, scale),
                  IN(float, divisor), Walk queries, int mask_step, int condition_step, int hides,
                  int zeroes_nan, int zeroes_hidden) {
  BEGIN_ROW;
  scores += scores_at + ROW * length;
  const int4 at = walk(queries, ROW);
  const float factor = NUMBER(q_scale) * NUMBER(k_scale) * NUMBER(scale) / NUMBER(divisor);
  float greatest = -INFINITY, sum = 0, lost = 0, sees_a_key = !(zeroes_hidden && mask);
  FOR_EACH_ELEMENT(i) {
    float score = scores[i] * factor;
    if (condition && (condition[condition_at + at.y + i * condition_step] != 0) == hides)
      score = NUMBER(fill);
    const float addend = mask ? mask[mask_at + at.x + i * mask_step] : 0;
    if (addend != -INFINITY) sees_a_key = 1;
    score += addend;
    greatest = fmax(greatest, scores[i] = score);
  }
  ACROSS_LANES(fmax, greatest);
  FOR_EACH_ELEMENT(i) ACCUMULATE(sum, lost, scores[i] = exp(scores[i] - greatest));
  ACROSS_LANES(ADD, sum);
  ACROSS_LANES(fmax, sees_a_key);
  FOR_EACH_ELEMENT(i) scores[i] = sees_a_key == 0 || (zeroes_nan && isnan(sum)) ? 0 : scores[i] / sum;
}
)";

struct Attention : Like<ops::FusedAttention> {
  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : multiplier_{info}, rows_{info} {}

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const std::array<Shape, matrices> shapes = whole_shapes(node);
      const auto input = [&](Index i) -> Strided {
        if (!node.has_input(i)) return {{}, Shape::filled(shapes[i].rank(), 0)};
        return {commands.input(i), broadcast_strides(node.shape(i), node.strides(i), shapes[i])};
      };
      Strided q = input(0);
      if (q.strides.back() != 1) {
        q = {commands.scratch(shapes[0].count()), shapes[0].strides()};
        copy(commands, shapes[0], input(0), q);
      }
      const Shape& all = shapes[3];
      const Strided scores{commands.scratch(all.count()), all.strides()};
      multiply(commands, q, shapes[0], input(1), shapes[1], scores.memory);
      const Walk queries{Shape{all.dims(0, all.rank() - 1)}, {input(3).strides, input(4).strides}};
      rows_.launch(commands, RowLauncher::source("weigh", weigh_source), queries.count(),
                   all.back(), true, scores.memory, commands.input(3), commands.input(4),
                   commands.input(5), commands.input(6), commands.input(7), commands.input(8),
                   commands.input(9), queries.argument(), input(3).strides.back(),
                   input(4).strides.back(), node.attribute("filled_where_true", false),
                   node.attribute("without_nan", false), node.attribute("zero_if_hidden", false));
      multiply(commands, scores, all, input(2), shapes[2], commands.output(0));
      return commands;
    }

   private:
    void multiply(Commands& commands, const Strided& a, const Shape& a_shape, const Strided& b,
                  const Shape& b_shape, const Memory& y) const {
      const Panels layout = Panels::of_matrices(b_shape, b.strides);
      const Index axes = layout.batch.rank();
      Product p{a.memory,
                layout.pack(commands, b.memory),
                y,
                a_shape[axes],
                a_shape.back(),
                b_shape.back(),
                a.strides[axes]};
      const Shape numbers = layout.batch.strides();
      for (Index axis = 0; axis < axes; ++axis) {
        p.batch.add(layout.batch[axis], {a.strides[axis], numbers[axis] * layout.matrix_size(),
                                         numbers[axis] * p.rows * p.columns});
      }
      multiplier_.launch(commands, p);
    }

    Multiplier multiplier_;
    RowLauncher rows_;
  };
};

}  // namespace tenon::device::detail::inline TENON_MODE
