// The recurrent layers in float64. They are rare, so these are plain loops.
#pragma once

#include <numeric>
#include <tenon/ops/recurrent/gru.hpp>
#include <tenon/ops/recurrent/lstm.hpp>
#include <tenon/ops/recurrent/rnn.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

class DoubleLayer {
 public:
  using Given = OptionalIn<double>;
  using Wanted = OptionalOut<double>;

  struct Plan {
    RecurrentSizes sizes;
    Scratch<double> memory;
  };

  DoubleLayer(const NodeView& node, Index gates, std::span<const std::string_view> defaults)
      : gates_{gates},
        per_direction_{std::ssize(defaults)},
        direction_{read_direction(node)},
        functions_{read_gate_functions(node, defaults, direction_ == Direction::both ? 2 : 1)},
        resets_late_{node.lenient().attribute("linear_before_reset", false)},
        coupled_{node.lenient().attribute("input_forget", false)} {}

  Plan plan(PlanContext& node) const {
    const RecurrentSizes sizes{node, gates_};
    return {sizes, node.scratch<double>(2 * (sizes.width + sizes.hidden))};
  }

  void run(RunContext& context, const Plan& plan, In<double> x, In<double> w, In<double> r, Given b,
           OptionalIn<std::int32_t> lengths, Given first_h, Wanted y, Wanted last_h) const {
    run(context, plan, x, w, r, b, lengths, first_h, {}, {}, y, last_h, {});
  }

  void run(RunContext& context, const Plan& plan, In<double> x, In<double> w, In<double> r, Given b,
           OptionalIn<std::int32_t> lengths, Given first_h, Given first_c, Given peepholes,
           Wanted y, Wanted last_h, Wanted last_c) const {
    const RecurrentSizes& sizes = plan.sizes;
    const Index hidden = sizes.hidden;
    double* memory = context.scratch(plan.memory);
    if (y) std::fill(y->begin(), y->end(), 0);
    for (Index task = 0; task < sizes.directions * sizes.batch; ++task) {
      const Index way = task / sizes.batch;
      const Index item = task % sizes.batch;
      const Index length = lengths ? (*lengths)[item] : sizes.steps;
      sizes.check_length(length);
      const Cell cell{hidden,
                      &functions_[way * per_direction_],
                      r.data() + way * sizes.width * hidden,
                      offset_or_null(data_or_null(b), (2 * way + 1) * sizes.width),
                      offset_or_null(data_or_null(peepholes), way * 3 * hidden),
                      memory,
                      memory + hidden,
                      memory + 2 * hidden,
                      memory + 2 * hidden + sizes.width};
      const Index state = sizes.state_at(way, item);
      for (Index i = 0; i < hidden; ++i) {
        cell.h[i] = first_h && length > 0 ? (*first_h)[state + i] : 0;
        cell.c[i] = first_c && length > 0 ? (*first_c)[state + i] : 0;
      }
      for (Index step = 0; step < length; ++step) {
        context.throw_if_cancelled();
        const Index time = way == 1 || direction_ == Direction::reverse ? length - 1 - step : step;
        multiply(w.data() + way * sizes.width * sizes.inputs,
                 offset_or_null(data_or_null(b), 2 * way * sizes.width),
                 x.data() + sizes.x_row(time, item) * sizes.inputs, sizes.inputs, {0, sizes.width},
                 cell.from_input);
        advance(cell);
        if (y) std::copy_n(cell.h, hidden, y->data() + sizes.y_at(time, way, item));
      }
      if (last_h) std::copy_n(cell.h, hidden, last_h->data() + state);
      if (last_c) std::copy_n(cell.c, hidden, last_c->data() + state);
    }
  }

 private:
  struct Cell {
    double activate(int which, double x) const {
      GateRow<Activations::exact>::run<compute::Scalar<double>>(functions + which, &x, 1);
      return x;
    }
    double gate(int which, Index i) const {
      return from_input[which * hidden + i] + from_state[which * hidden + i];
    }
    double peep(int which, Index i) const {
      return gate(which, i) + (peepholes == nullptr ? 0 : peepholes[which * hidden + i] * c[i]);
    }

    Index hidden;
    const GateFunction* functions;
    const double* r;
    const double* r_bias;
    const double* peepholes;
    double* h;
    double* c;  // LSTM's cell state, and GRU's r * H
    double* from_input;
    double* from_state;
  };

  static void multiply(const double* matrix, const double* bias, const double* x, Index depth,
                       std::pair<Index, Index> rows, double* y) {
    for (Index row = rows.first; row < rows.second; ++row)
      y[row] =
          std::inner_product(x, x + depth, matrix + row * depth, bias == nullptr ? 0 : bias[row]);
  }

  void advance(const Cell& cell) const {
    const Index hidden = cell.hidden;
    multiply(cell.r, cell.r_bias, cell.h, hidden, {0, gates_ * hidden}, cell.from_state);
    if (gates_ == 3 && !resets_late_) {
      for (Index i = 0; i < hidden; ++i) cell.c[i] = cell.activate(0, cell.gate(1, i)) * cell.h[i];
      multiply(cell.r, cell.r_bias, cell.c, hidden, {2 * hidden, 3 * hidden}, cell.from_state);
    }
    for (Index i = 0; i < hidden; ++i) {
      const double first = cell.activate(0, cell.peep(0, i));
      if (gates_ == 1) {
        cell.h[i] = first;
      } else if (gates_ == 3) {
        if (resets_late_) cell.from_state[2 * hidden + i] *= cell.activate(0, cell.gate(1, i));
        cell.h[i] = (1 - first) * cell.activate(1, cell.gate(2, i)) + first * cell.h[i];
      } else {
        cell.c[i] = (coupled_ ? 1 - first : cell.activate(0, cell.peep(2, i))) * cell.c[i] +
                    first * cell.activate(1, cell.gate(3, i));
        cell.h[i] = cell.activate(0, cell.peep(1, i)) * cell.activate(2, cell.c[i]);
      }
    }
  }

  Index gates_;
  Index per_direction_;
  Direction direction_;
  std::vector<GateFunction> functions_;
  bool resets_late_;
  bool coupled_;
};

template <class Op, Index Gates>
struct DoubleRecurrence {
  static constexpr auto schema = Op::schema;
  static constexpr auto shape = Op::shape;
  static constexpr auto built_for = kernel_types(types<double>);
  static constexpr auto workload = Op::workload;

  template <class T>
  struct Kernel : DoubleLayer {
    explicit Kernel(const KernelInfo& info) : DoubleLayer{info, Gates, Op::default_functions} {}
  };
};

}  // namespace detail

struct DoubleRNN : detail::DoubleRecurrence<RNN, 1> {};
struct DoubleGRU : detail::DoubleRecurrence<GRU, 3> {};
struct DoubleLSTM : detail::DoubleRecurrence<LSTM, 4> {};

}  // namespace tenon::ops::inline TENON_ABI
