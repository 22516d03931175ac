// Running sums and products along one axis.
#pragma once

#include <functional>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/compute/simd/scalar.hpp>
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
    if (node.is_symbolic()) return same_shape_as_input(node);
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
      constexpr Index widest = 1024;
      const Index step = reverse_ ? -layout.inner : layout.inner;
      const Index parts = divide_up(layout.inner, widest);
      context.threads().for_ranges(
          layout.outer * parts, layout.length * std::min(layout.inner, widest),
          [&](Index begin, Index end) {
            std::array<Running, widest> running;
            for (Index task = begin; task < end; ++task) {
              const Index column = task % parts * widest;
              const Index count = std::min(widest, layout.inner - column);
              Index row = (task / parts * layout.length + (reverse_ ? layout.length - 1 : 0)) *
                              layout.inner +
                          column;
              if (count == 1) {
                Running total = Identity;
                for (Index left = layout.length; left > 0; --left, row += step)
                  y[row] = advance(total, x[row], exclusive_);
                continue;
              }
              std::fill_n(running.begin(), count, Identity);
              for (Index done = 0; done < layout.length; ++done, row += step) {
                const auto take = [sums = running.data(), from = &x[row], to = &y[row]](
                                      Index i, bool is_exclusive) {
                  to[i] = advance(sums[i], from[i], is_exclusive);
                };
                if (!exclusive_)
                  compute::for_each_independent<4>(count, [=](Index i) { take(i, false); });
                for (Index i = 0; i < count && exclusive_; ++i) take(i, true);
              }
            }
          });
    }

   private:
    // Floats accumulate in double, as in PyTorch, or a long sum would drift.
    using Running = std::conditional_t<std::same_as<T, float>, double, T>;

    static T advance(Running& total, T value, bool is_exclusive) {
      const Running before = total;
      total = Combine{}(compute::Scalar<Running>{before}, compute::Scalar<Running>{value}).value;
      return static_cast<T>(is_exclusive ? before : total);
    }

    bool exclusive_;
    bool reverse_;
  };
};

}  // namespace detail

struct CumSum : detail::Cumulative<std::plus<>, 0> {
  static constexpr auto schema = schema_for("CumSum", opsets(11, newest_opset));
};

struct CumProd : detail::Cumulative<std::multiplies<>, 1> {
  static constexpr auto schema = schema_for("CumProd", opsets(26, newest_opset));
};

}  // namespace tenon::ops::inline TENON_ABI
