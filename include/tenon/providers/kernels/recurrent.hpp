// LSTM and GRU with their usual cells. All steps' inputs go through one product, and then each step
// is a launch, with a row for each unit of each direction and item.
#pragma once

#include <tenon/ops/recurrent/gru.hpp>
#include <tenon/ops/recurrent/lstm.hpp>
#include <tenon/providers/kernels/product.hpp>
#include <tenon/providers/kernels/rows.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view cell_source = R"(
#define SIGMOID(x) (1 / (1 + exp(-(x))))
#define EACH_GATE _Pragma("unroll") for (int gate = 0; gate < GATES; ++gate)
// The walk gives the place in the state, in `projected` and in Y, and the direction.
kernel void cell(int rows, int length, IN(float, projected), IN(float, r), IN(float, bias), IN(float, old_h), IN(float, old_c),
                 OUT(float, h), OUT(float, c), OUT(float, y), Walk units, int time, int other_time, int x_step, int y_step) {
  BEGIN_ROW;
  const int4 at = walk(units, ROW);
  const int unit = ROW % length, now = at.w == 0 ? time : other_time;
  float from_state[GATES], from_input[GATES];
  EACH_GATE {
    const int row = (at.w * GATES + gate) * length + unit;
    float sum = 0;
    if (old_h) FOR_EACH_ELEMENT(i) sum += r[r_at + row * length + i] * old_h[old_h_at + at.x - unit + i];
    ACROSS_LANES(ADD, sum);
    const long biases = bias_at + row + at.w * GATES * length;
    from_state[gate] = sum + (bias ? bias[biases + GATES * length] : 0);
    from_input[gate] = projected[projected_at + at.y + now * x_step + gate * length] + (bias ? bias[biases] : 0);
  }
  if (LANE > 0) return;
#define GATE(gate) SIGMOID(from_input[gate] + from_state[gate])
#if GATES == 4
  const float memory = GATE(0) * tanh(from_input[3] + from_state[3]) + (old_c ? GATE(2) * old_c[old_c_at + at.x] : 0);
  const float state = GATE(1) * tanh(memory);
  c[c_at + at.x] = memory;
#else
  const float candidate = tanh(from_input[2] + GATE(1) * from_state[2]);
  const float state = candidate + GATE(0) * ((old_h ? old_h[old_h_at + at.x] : 0) - candidate);
#endif
  h[h_at + at.x] = state;
  if (y) y[y_at + at.z + now * y_step] = state;
}
)";

template <class Op, Index Gates>
struct Recurrent : Like<Op> {
  static bool accepts(const KernelInfo& info) {
    const NodeView node = info.lenient();
    const Index directions =
        ops::detail::read_direction(info) == ops::detail::Direction::both ? 2 : 1;
    const auto functions =
        ops::detail::read_gate_functions(info, Op::default_functions, directions);
    for (std::size_t i = 0; i < functions.size(); ++i) {
      using enum ops::detail::GateFunction::Kind;
      if (functions[i].kind != (i % Op::default_functions.size() == 0 ? sigmoid : tanh))
        return false;
    }
    return !info.has_input(4) && !info.has_input(7) && !node.has_attribute("clip") &&
           !node.attribute("input_forget", false) &&
           (Gates == 4 || node.attribute("linear_before_reset", false));
  }

  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : multiplier_{info}, rows_{info}, w_{info} {}

    // Both directions' weights form one matrix, side by side.
    static Panels panels(const NodeView& /*node*/, const Shape& w, const Shape& /*strides*/) {
      return {.depth = {w.back(), 1}, .columns = {w.count(0, w.rank() - 1), w.back()}};
    }

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::detail::RecurrentSizes sizes{node, Gates};
      const Index columns = sizes.directions * sizes.width;
      const Index count = sizes.state_shape().count();
      const Memory projected = commands.scratch(Shape{sizes.steps, sizes.batch, columns}.count());
      multiplier_.launch(commands, {commands.input(0), w_.memory(commands), projected,
                                    sizes.steps * sizes.batch, sizes.inputs, columns});
      Walk units;
      units.add(sizes.directions, {sizes.state_at(1, 0), sizes.width, sizes.y_at(0, 1, 0), 1})
          .add(sizes.batch,
               {sizes.state_at(0, 1), sizes.x_row(0, 1) * columns, sizes.y_at(0, 0, 1)})
          .add(sizes.hidden, {1, 1, 1});
      // Every unit reads the whole previous state, so two buffers alternate.
      const std::array h{commands.scratch(count), commands.scratch(count)};
      const Memory c = commands.scratch(count);
      const Source source = RowLauncher::source("cell", cell_source).define("GATES", Gates);
      const bool is_reversed = ops::detail::read_direction(node) == ops::detail::Direction::reverse;
      for (Index step = 0; step < sizes.steps; ++step) {
        throw_if_cancelled();
        const Index from_end = sizes.steps - 1 - step;
        rows_.launch(commands, source, count, sizes.hidden, true, projected, commands.input(2),
                     commands.input(3), step == 0 ? commands.input(5) : h[(step + 1) % 2],
                     step == 0 ? commands.input(6) : c, h[step % 2], c, commands.output(0),
                     units.argument(), is_reversed ? from_end : step, from_end,
                     sizes.x_row(1, 0) * columns, sizes.y_at(1, 0, 0));
      }
      // An empty sequence leaves zeros, as on the CPU.
      for (Index i = 1; i < node.output_count(); ++i) {
        if (node.has_output(i))
          map(commands, "a", {count},
              std::vector<Strided>(sizes.steps > 0 ? 1 : 0,
                                   {i == 1 ? h[(sizes.steps + 1) % 2] : c, {1}}),
              {commands.output(i), {1}}, c_type_of_size);
      }
      return commands;
    }

   private:
    Multiplier multiplier_;
    RowLauncher rows_;
    PackedInput<Kernel> w_;
  };
};

using RecurrentLayers = OperatorList<Recurrent<ops::LSTM, 4>, Recurrent<ops::GRU, 3>>;

}  // namespace tenon::device::detail::inline TENON_MODE
