#pragma once

#include <tenon/compute/normalize.hpp>
#include <tenon/compute/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct LayerNormalization {
  static constexpr auto schema = tenon::schema(
      "LayerNormalization", opsets(17, 27), input("X", "T", Arg::reusable), input("Scale", "T"),
      input("B", "T", Arg::optional), output("Y", "T"), output("Mean", "U", Arg::optional),
      output("InvStdDev", "U", Arg::optional), constraint("T", float_types),
      constraint("U", types<float, BFloat16>).from_attribute("stash_type", type_of<float>),
      attribute<Index>("axis"), attribute<float>("epsilon"), attribute<Index>("stash_type"));
  static constexpr auto built_for = kernel_types(native_float_types, types<float>);

  static Index first_axis(const ShapedNode& node) {
    const auto axis = node.attribute<Index>("axis", -1);
    return axis == node.shape(0).rank() ? axis : checked_axis(axis, node.shape(0).rank());
  }

  static void shape(ShapeContext& node) {
    Shape x = node.shape(0);
    expect_broadcasts_to("Scale", node.shape(1), x);
    if (node.has_input(2)) expect_broadcasts_to("B", node.shape(2), x);
    node.set_output(0, x);
    for (Index axis = first_axis(node); axis < x.rank(); ++axis) x[axis] = 1;
    node.set_output(1, x);
    node.set_output(2, x);
  }

  static Workload workload() {
    return {{Shape{128, 512}, Workload::weights({512}), Workload::weights({512})}};
  }

  template <class T, class U>
  class Kernel {
   public:
    // Scale or B. One that is not exactly a row is first expanded to the whole of X.
    struct Factor {
      std::optional<compute::StridedCopy> expand{};
      Scratch<T> expanded{};

      const T* rows(RunContext& context, const T* given) const {
        if (!expand) return given;
        (*expand)(context.threads(), given, context.scratch(expanded));
        return context.scratch(expanded);
      }
    };

    struct Plan {
      Index rows;
      Index length;
      Factor scale;
      Factor bias;
    };

    explicit Kernel(const KernelInfo& info)
        : epsilon_{info.attribute("epsilon", 1e-5F)},
          moments_{compute::resolve<compute::RowMoments, T>(info.cpu())},
          normalize_{compute::resolve<compute::NormalizeRow, T>(info.cpu())} {
      info.report_variant(compute::vector_name<T>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      const Shape& x = node.shape(0);
      const Index axis = first_axis(node);
      const Index length = x.count(axis, x.rank());
      const auto factor = [&](Index input) -> Factor {
        if (!node.has_input(input)) return {};
        const Shape& given = node.shape(input);
        const Index leading = std::max<Index>(given.rank() - (x.rank() - axis), 0);
        if (given.count() == length && given.count(0, leading) == 1) return {};
        return {compute::StridedCopy::broadcasting(type_of<T>, given, x),
                node.scratch<T>(x.count())};
      };
      return {x.count(0, axis), length, factor(1), factor(2)};
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> scale, OptionalIn<T> bias,
             Out<T> y, OptionalOut<U> mean, OptionalOut<U> inverse_deviation) const {
      const T* scales = plan.scale.rows(context, scale.data());
      const T* biases = plan.bias.rows(context, data_or_null(bias));
      const Index length = plan.length;
      context.threads().for_ranges(plan.rows, 2 * length, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
          const Index at = row * length;
          compute::Moments<T> moments{};
          moments_(x.data() + at, length, &moments);
          const T factor = 1 / std::sqrt(moments.variance + epsilon_);
          normalize_(x.data() + at, moments.mean, factor, scales + (plan.scale.expand ? at : 0),
                     biases + (plan.bias.expand ? at : 0), y.data() + at, length);
          if (mean) (*mean)[row] = static_cast<U>(moments.mean);
          if (inverse_deviation) (*inverse_deviation)[row] = static_cast<U>(factor);
        }
      });
    }

   private:
    T epsilon_;
    compute::RoutinePointer<compute::RowMoments, T> moments_;
    compute::RoutinePointer<compute::NormalizeRow, T> normalize_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
