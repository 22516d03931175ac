#pragma once

#include <tenon/ops/recurrent/layer.hpp>

namespace tenon::ops::inline TENON_ABI {

// The gates are update, reset and candidate, in that order.
struct GRU {
  static constexpr auto schema =
      detail::recurrent_schema("GRU", attribute<bool>("linear_before_reset"));
  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr std::array<std::string_view, 2> default_functions{"Sigmoid", "Tanh"};

  static void shape(ShapeContext& node) { detail::RecurrentSizes{node, 3}.set_outputs(node); }

  static Workload workload() { return detail::recurrent_workload(3); }

  // The usual cell with `linear_before_reset`, with its gates fused.
  template <Activations Mode>
  struct PlainCell {
    template <class V>
    static void run(const detail::RecurrentLayer::Cell* given, Index hidden) {
      const detail::RecurrentLayer::Cell cell = *given;
      compute::for_each_vector<V>(hidden, [&](Index i, auto access) {
        const auto from_input = [&](Index which) {
          return access.load(cell.from_input + which * hidden + i);
        };
        const auto from_state = [&](Index which) {
          return access.load(cell.gates + which * hidden + i);
        };
        const V update = compute::sigmoid<Mode>(from_input(0) + from_state(0));
        const V reset = compute::sigmoid<Mode>(from_input(1) + from_state(1));
        const V candidate = compute::tanh<Mode>(fma(reset, from_state(2), from_input(2)));
        access.store(fma(update, access.load(cell.h + i) - candidate, candidate), cell.h + i);
      });
    }
  };

  template <class T, class Pinned>
  class Kernel : public detail::RecurrentLayer {
   public:
    explicit Kernel(const KernelInfo& info)
        : Kernel{info, !info.attribute("linear_before_reset", false)} {}

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, In<T> r, OptionalIn<T> b,
             OptionalIn<std::int32_t> lengths, OptionalIn<T> initial_h, OptionalOut<T> y,
             OptionalOut<T> y_h) const {
      const Index hidden = plan.sizes.hidden;
      const auto open_gates = [&](const Cell& cell) {
        add(cell.from_input, cell.gates, cell.gates, 2 * hidden);
        activate(cell, 0, cell.gates, 2 * hidden);
        if (resets_first_) multiply_add(cell.gates + hidden, cell.h, nullptr, cell.c, hidden);
      };
      const auto finish = [&](const Cell& cell) {
        if (plain_cell_ != nullptr) return plain_cell_(&cell, hidden);
        float* candidate = cell.gates + 2 * hidden;
        if (resets_first_) {
          add(cell.from_input + 2 * hidden, candidate, candidate, hidden);
        } else {
          open_gates(cell);
          multiply_add(cell.gates + hidden, candidate, cell.from_input + 2 * hidden, candidate,
                       hidden);
        }
        activate(cell, 1, candidate, hidden);
        // (1 - update) * candidate + update * H
        subtract(cell.h, 1, candidate, cell.h, hidden);
        multiply_add(cell.gates, cell.h, candidate, cell.h, hidden);
      };
      const Tensors tensors{x.data(),
                            w.data(),
                            r.data(),
                            data_or_null(b),
                            data_or_null(lengths),
                            data_or_null(initial_h),
                            data_or_null(y),
                            data_or_null(y_h)};
      unroll(context, plan, tensors, finish, open_gates);
    }

   private:
    Kernel(const KernelInfo& info, bool resets_first)
        : RecurrentLayer{info, Pinned{}, 3, default_functions, resets_first ? 1 : 0},
          resets_first_{resets_first} {
      using enum detail::GateFunction::Kind;
      if (resets_first || !has_functions({sigmoid, tanh})) return;
      Pinned::template select<options::activations>(info.config(), [&](auto mode) {
        plain_cell_ = compute::resolve<PlainCell<mode()>>(info.cpu());
      });
    }

    bool resets_first_;
    void (*plain_cell_)(const Cell*, Index) = nullptr;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
