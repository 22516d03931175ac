// Shared by the operators that normalise the trailing axes of X, and then scale and shift them.
#pragma once

#include <tenon/compute/math/normalize.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline Index first_normalized_axis(const ShapedNode& node, Index rank) {
  const auto axis = node.lenient().attribute<Index>("axis", -1);
  return axis == rank ? axis : checked_axis(axis, rank);
}

// Whether an input of a pattern, if it has one, is known to be a single row.
inline bool is_row_or_absent(const KernelInfo& info, Index input) {
  const std::optional<Shape> shape = info.fixed_shape(input);
  return !info.has_input(input) || (shape && shape->rank() <= 1);
}

inline Workload row_norm_workload(Index inputs) {
  Workload workload{{Shape{128, 512}}};
  workload.inputs.resize(inputs, Workload::weights({512}));
  return workload;
}

template <class T, bool Centres>
class RowNorm {
 public:
  // An input is first expanded to the whole output, unless it is a scale or a bias of one row.
  struct Operand {
    Index stride = 0;
    std::optional<compute::StridedCopy> expand{};
    Scratch<T> expanded{};

    typename compute::Normalization<T>::Rows rows(RunContext& context, const T* given) const {
      if (!expand) return {given, stride};
      (*expand)(context.threads(), given, context.scratch(expanded));
      return {context.scratch(expanded), stride};
    }
  };

  struct Plan {
    Index rows;
    Index length;
    std::array<Operand, 3> inputs;
  };

  explicit RowNorm(const KernelInfo& info)
      : epsilon_{info.attribute("epsilon", 1e-5F)},
        normalize_{compute::resolve<compute::NormalizeRows, T>(info.cpu())} {
    info.report_variant(compute::vector_name<T>(info.cpu()));
  }

  static Plan plan(PlanContext& node) {
    const Shape& y = node.output_shape(0);
    const Index axis = first_normalized_axis(node, y.rank());
    const Index length = y.count(axis, y.rank());
    const auto operand = [&](Index input) -> Operand {
      if (!node.has_input(input)) return {};
      const Shape& given = node.shape(input);
      const Index leading = std::max<Index>(given.rank() - (y.rank() - axis), 0);
      if (given.count() == y.count()) return {length};
      if (input > 0 && given.count() == length && given.count(0, leading) == 1) return {};
      return {length, compute::StridedCopy::broadcasting(type_of<T>, given, y),
              node.scratch<T>(y.count())};
    };
    return {y.count(0, axis), length, {operand(0), operand(1), operand(2)}};
  }

  static std::optional<Reach> reach(const BandContext& node) {
    // In a band of one row, a shared scale looks like a per-row one, which takes short rows off
    // their usual path and changes their rounding.
    if (node.output_shape(0).back() <= compute::longest_short_row) return {};
    if (node.axis >= first_normalized_axis(node, node.output_shape(0).rank())) return {};
    return Reach{.inputs = {0, 1, 2}};
  }

  void run(RunContext& context, const Plan& plan, In<T> x, OptionalIn<T> scale, Out<T> y) const {
    run(context, plan, x, scale, {}, y);
  }

  void run(RunContext& context, const Plan& plan, In<T> x, OptionalIn<T> scale, OptionalIn<T> bias,
           Out<T> y, OptionalOut<float> mean = {},
           OptionalOut<float> inverse_deviation = {}) const {
    const compute::Normalization<T> work{plan.inputs[0].rows(context, x.data()).data,
                                         y.data(),
                                         plan.length,
                                         epsilon_,
                                         Centres,
                                         plan.inputs[1].rows(context, data_or_null(scale)),
                                         plan.inputs[2].rows(context, data_or_null(bias)),
                                         data_or_null(mean),
                                         data_or_null(inverse_deviation)};
    context.threads().for_ranges(plan.rows, 2 * plan.length,
                                 [&](Index begin, Index end) { normalize_(&work, begin, end); });
  }

 private:
  T epsilon_;
  compute::RoutinePointer<compute::NormalizeRows, T> normalize_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
