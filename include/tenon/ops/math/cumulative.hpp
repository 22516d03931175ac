// Running sums and products along one axis.
#pragma once

#include <functional>
#include <tenon/compute/scalar.hpp>
#include <tenon/ops/common/axis_layout.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class Combine, int Identity>
struct Cumulative {
  static constexpr TypeSet wide_integers = index_types | types<std::uint32_t, std::uint64_t>;
  static constexpr auto built_for =
      kernel_types(native_float_types | wide_integers, erased(index_types));

  static consteval auto schema_for(std::string_view name, OpsetRange opsets) {
    return schema(name, opsets, input("x", "T"), input("axis", "T2", Arg::decides_shape),
                  output("y", "T"), constraint("T", float_types | wide_integers),
                  constraint("T2", index_types), attribute<bool>("exclusive"),
                  attribute<bool>("reverse"));
  }

  static void shape(ShapeContext& node) {
    checked_axis(node.integer(1), node.shape(0).rank());
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Workload::usual_shape(), Tensor::scalar(0)}}; }

  template <class T, class Axis>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : exclusive_{info.attribute("exclusive", false)},
          reverse_{info.attribute("reverse", false)} {}

    static AxisLayout plan(PlanContext& node) { return {node.shape(0), node.integer(1)}; }

    void run(RunContext& context, const AxisLayout& layout, In<T> x, In<Axis> /*axis*/,
             Out<T> y) const {
      const Index step = reverse_ ? -layout.inner : layout.inner;
      const Index lag = exclusive_ ? step : 0;
      context.threads().for_ranges(
          layout.outer, layout.length * layout.inner, [&](Index begin, Index end) {
            for (Index slab = begin; slab < end; ++slab) {
              Index row =
                  (slab * layout.length + (reverse_ ? layout.length - 1 : 0)) * layout.inner;
              for (Index i = row; i < row + layout.inner; ++i) y[i] = exclusive_ ? Identity : x[i];
              for (Index done = 1; done < layout.length; ++done) {
                row += step;
                for (Index i = row; i < row + layout.inner; ++i)
                  y[i] = Combine{}(compute::Scalar<T>{y[i - step]}, compute::Scalar<T>{x[i - lag]})
                             .value;
              }
            }
          });
    }

   private:
    bool exclusive_;
    bool reverse_;
  };
};

}  // namespace detail

struct CumSum : detail::Cumulative<std::plus<>, 0> {
  static constexpr auto schema = schema_for("CumSum", opsets(11, 27));
};

struct CumProd : detail::Cumulative<std::multiplies<>, 1> {
  static constexpr auto schema = schema_for("CumProd", opsets(26, 27));
};

}  // namespace tenon::ops::inline TENON_ABI
