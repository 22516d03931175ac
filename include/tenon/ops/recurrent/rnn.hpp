#pragma once

#include <tenon/ops/recurrent/layer.hpp>

namespace tenon::ops::inline TENON_ABI {

struct RNN {
  static constexpr auto schema = detail::recurrent_schema("RNN");
  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr std::array<std::string_view, 1> default_functions{"Tanh"};

  static void shape(ShapeContext& node) { detail::RecurrentSizes{node, 1}.set_outputs(node); }

  static Workload workload() { return detail::recurrent_workload(1); }

  template <class T, class Pinned>
  struct Kernel : detail::RecurrentLayer {
    explicit Kernel(const KernelInfo& info)
        : RecurrentLayer{info, Pinned{}, 1, default_functions} {}

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, In<T> r, OptionalIn<T> b,
             OptionalIn<std::int32_t> lengths, OptionalIn<T> initial_h, OptionalOut<T> y,
             OptionalOut<T> y_h) const {
      const Tensors tensors{x.data(),
                            w.data(),
                            r.data(),
                            data_or_null(b),
                            data_or_null(lengths),
                            data_or_null(initial_h),
                            data_or_null(y),
                            data_or_null(y_h)};
      unroll(context, plan, tensors, [&](const Cell& cell) {
        add(cell.from_input, cell.gates, cell.h, plan.sizes.hidden);
        activate(cell, 0, cell.h, plan.sizes.hidden);
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
