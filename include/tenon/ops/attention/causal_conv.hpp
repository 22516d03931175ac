#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct CausalConvWithState {
  static constexpr auto schema = tenon::schema(
      "CausalConvWithState", opsets(27, 27), input("input", "T"), input("weight", "T"),
      input("bias", "T", Arg::optional), input("past_state", "T", Arg::optional),
      output("output", "T"), output("present_state", "T"),
      constraint("T", types<float, Float16, BFloat16>), attribute<std::string_view>("activation"));
  static constexpr auto built_for = kernel_types(types<float>);

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    expect_rank("input", x, 3);
    expect_rank("weight", node.shape(1), 3);
    const Index taps = std::max<Index>(node.shape(1)[2], 1);
    expect_shape("weight", node.shape(1), {x[1], 1, taps});
    if (node.has_input(2)) expect_shape("bias", node.shape(2), {x[1]});
    if (node.has_input(3)) expect_shape("past_state", node.shape(3), {x[0], x[1], taps - 1});
    node.set_output(0, x);
    node.set_output(1, {x[0], x[1], taps - 1});
  }

  static Workload workload() {
    return {{Shape{1, 512, 128}, Workload::weights({512, 1, 4})}, {{"activation", "silu"}}};
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) {
      if (info.choice("activation", {"none", "silu", "swish"}) != 0)
        activation_.emplace(info.cpu(), compute::Silu<Activations::exact>{});
    }

    void run(RunContext& context, In<T> x, In<T> weights, OptionalIn<T> bias, OptionalIn<T> past,
             Out<T> y, Out<T> present) const {
      const Index channels = x.shape()[1];
      const Index length = x.shape()[2];
      const Index kept = present.shape()[2];
      context.threads().for_ranges(
          x.shape()[0] * channels, length * (kept + 4), [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              // Position zero is the oldest that the state holds.
              const auto at = [&](Index i) {
                return i >= kept ? x[row * length + i - kept] : past ? (*past)[row * kept + i] : 0;
              };
              const T* filter = weights.data() + row % channels * (kept + 1);
              for (Index i = 0; i < length; ++i) {
                if (i % 256 == 255) context.throw_if_cancelled();
                T sum = bias ? (*bias)[row % channels] : 0;
                for (Index tap = 0; tap <= kept; ++tap) sum += filter[tap] * at(i + tap);
                y[row * length + i] = sum;
              }
              for (Index i = 0; i < kept; ++i) present[row * kept + i] = at(length + i);
            }
            if (activation_)
              (*activation_)(y.data() + begin * length, y.data() + begin * length,
                             (end - begin) * length);
          });
    }

   private:
    std::optional<compute::Map<T>> activation_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
