#pragma once

#include <tenon/ops/activation/softmax.hpp>
#include <tenon/providers/kernels/rows.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view softmax_source = R"(
kernel void softmax(int rows, int length, IN(float, x), OUT(float, y), int step) {
  BEGIN_ROW;
  const int start = ROW / step * length * step + ROW % step;
  x += x_at + start;
  y += y_at + start;
  float greatest = -INFINITY, sum = 0, lost = 0;
  FOR_EACH_ELEMENT(i) greatest = fmax(greatest, x[i * step]);
  ACROSS_LANES(fmax, greatest);
  FOR_EACH_ELEMENT(i) ACCUMULATE(sum, lost, exp(x[i * step] - greatest));
  ACROSS_LANES(ADD, sum);
  FOR_EACH_ELEMENT(i) {
    const float shifted = x[i * step] - greatest;
    y[i * step] = LOGARITHM ? shifted - log(sum) : exp(shifted) / sum;
  }
}
)";

template <class Op>
struct Softmax : Like<Op> {
  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : rows_{info} {}

    Commands plan(PlanContext& node) const {
      constexpr Schema own = Op::schema.view();
      Commands commands{node};
      const Shape& x = node.shape(0);
      const Index first = Op::axis(node);
      const Index last = own.opsets.first < 13 ? x.rank() : first + 1;
      const Index step = x.count(last, x.rank());
      rows_.launch(commands,
                   RowLauncher::source("softmax", softmax_source)
                       .define("LOGARITHM", own.name == "Softmax" ? 0 : 1),
                   x.count(0, first) * step, x.count(first, last), step == 1, commands.input(0),
                   commands.output(0), step);
      return commands;
    }

   private:
    RowLauncher rows_;
  };
};

using Softmaxes = OperatorList<Softmax<ops::Softmax1>, Softmax<ops::Softmax13>,
                               Softmax<ops::LogSoftmax1>, Softmax<ops::LogSoftmax13>>;

}  // namespace tenon::device::detail::inline TENON_MODE
