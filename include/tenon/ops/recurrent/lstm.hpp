#pragma once

#include <tenon/ops/recurrent/layer.hpp>

namespace tenon::ops::inline TENON_ABI {

// The gates are input, output, forget and candidate, in that order, and the peepholes the first
// three. As ONNX says, `clip` bounds the input of every activation, the one on the cell state
// included.
struct LSTM {
  static constexpr auto schema = detail::recurrent_schema(
      "LSTM", input("initial_c", "T", Arg::optional), input("P", "T", Arg::optional),
      output("Y_c", "T", Arg::optional), attribute<bool>("input_forget"));
  static constexpr auto built_for = kernel_types(types<float>);
  static constexpr std::array<std::string_view, 3> default_functions{"Sigmoid", "Tanh", "Tanh"};

  static void shape(ShapeContext& node) {
    const detail::RecurrentSizes sizes{node, 4};
    if (node.has_input(6)) expect_shape("initial_c", node.shape(6), sizes.state_shape());
    if (node.has_input(7)) expect_shape("P", node.shape(7), {sizes.directions, 3 * sizes.hidden});
    sizes.set_outputs(node);
  }

  static Workload workload() { return detail::recurrent_workload(4); }

  // The usual cell, with its gates fused.
  template <Activations Mode>
  struct PlainCell {
    template <class V>
    static void run(const detail::RecurrentLayer::Cell* given, Index hidden) {
      const detail::RecurrentLayer::Cell cell = *given;
      compute::for_each_vector<V>(hidden, [&](Index i, auto access) {
        const auto gate = [&](Index which) {
          return access.load(cell.from_input + which * hidden + i) +
                 access.load(cell.gates + which * hidden + i);
        };
        access.store(fma(compute::sigmoid<Mode>(gate(0)), compute::tanh<Mode>(gate(3)),
                         compute::sigmoid<Mode>(gate(2)) * access.load(cell.c + i)),
                     cell.c + i);
        access.store(compute::sigmoid<Mode>(gate(1)), cell.h + i);
      });
      // A separate loop, so that the processor can overlap several vectors' dependency chains.
      compute::for_each_vector<V>(hidden, [&](Index i, auto access) {
        access.store(access.load(cell.h + i) * compute::tanh<Mode>(access.load(cell.c + i)),
                     cell.h + i);
      });
    }
  };

  template <class T, class Pinned>
  class Kernel : public detail::RecurrentLayer {
   public:
    explicit Kernel(const KernelInfo& info)
        : RecurrentLayer{info, Pinned{}, 4, default_functions},
          coupled_{info.attribute("input_forget", false)} {
      using enum detail::GateFunction::Kind;
      if (coupled_ || info.has_input(7) || !has_functions({sigmoid, tanh, tanh})) return;
      Pinned::template select<options::activations>(info.config(), [&](auto mode) {
        plain_cell_ = compute::resolve<PlainCell<mode()>>(info.cpu());
      });
    }

    void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, In<T> r, OptionalIn<T> b,
             OptionalIn<std::int32_t> lengths, OptionalIn<T> initial_h, OptionalIn<T> initial_c,
             OptionalIn<T> peepholes, OptionalOut<T> y, OptionalOut<T> y_h,
             OptionalOut<T> y_c) const {
      const Tensors tensors{x.data(),
                            w.data(),
                            r.data(),
                            data_or_null(b),
                            data_or_null(lengths),
                            data_or_null(initial_h),
                            data_or_null(y),
                            data_or_null(y_h),
                            data_or_null(initial_c),
                            data_or_null(y_c)};
      run_cells(context, plan, tensors, peepholes);
    }

   protected:
    void run_cells(RunContext& context, const Plan& plan, const Tensors& tensors,
                   const OptionalIn<T>& peepholes) const {
      const Index hidden = plan.sizes.hidden;
      unroll(context, plan, tensors, [&](const Cell& cell) {
        if (plain_cell_ != nullptr) return plain_cell_(&cell, hidden);
        const auto open = [&](Index which) {
          float* gate = cell.gates + which * hidden;
          if (peepholes)
            multiply_add(peepholes->data() + (cell.direction * 3 + which) * hidden, cell.c, gate,
                         gate, hidden);
          activate(cell, 0, gate, hidden);
          return gate;
        };
        add(cell.from_input, cell.gates, cell.gates, 4 * hidden);
        const float* input_gate = open(0);
        float* forget_gate = coupled_ ? cell.gates + 2 * hidden : open(2);
        const float one = 1;
        if (coupled_) subtract(&one, 0, input_gate, forget_gate, hidden);
        float* candidate = cell.gates + 3 * hidden;
        activate(cell, 1, candidate, hidden);
        multiply_add(forget_gate, cell.c, nullptr, cell.c, hidden);
        multiply_add(input_gate, candidate, cell.c, cell.c, hidden);
        std::copy_n(cell.c, hidden, cell.h);
        activate(cell, 2, cell.h, hidden);
        multiply_add(open(1), cell.h, nullptr, cell.h, hidden);
      });
    }

   private:
    bool coupled_;
    void (*plain_cell_)(const Cell*, Index) = nullptr;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
