#pragma once

#include <tenon/compute/activations.hpp>
#include <tenon/compute/map.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Only the operator of com.microsoft has a dilation and a choice of layout.
struct CausalConv {
  static constexpr auto built_for = kernel_types(types<float>);

  template <class... Parts>
  static consteval auto schema_for(OpsetRange opsets, const Parts&... parts) {
    return schema("CausalConvWithState", opsets, input("input", "T"), input("weight", "T"),
                  input("bias", "T", Arg::optional), input("past_state", "T", Arg::optional),
                  output("output", "T"), output("present_state", "T"),
                  constraint("T", types<float, Float16, BFloat16>),
                  attribute<std::string_view>("activation"), parts...);
  }

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    const bool is_last = node.lenient().attribute("channels_last", false);
    expect_rank("input", x, is_last ? std::max<Index>(x.rank(), 3) : 3);
    expect_rank("weight", node.shape(1), 3);
    const auto dilation = node.lenient().attribute<Index>("dilation", 1);
    if (dilation < 1) fail("attribute 'dilation' must be positive, found ", dilation);
    const Index channels = is_last ? x.count(2, x.rank()) : x[1];
    const Index taps = std::max<Index>(node.shape(1)[2], 1);
    Shape state = x;
    state[is_last ? 1 : 2] = checked_multiply(taps - 1, dilation);
    expect_shape("weight", node.shape(1), {channels, 1, taps});
    if (node.has_input(2)) expect_shape("bias", node.shape(2), {channels});
    if (node.has_input(3)) expect_shape("past_state", node.shape(3), state);
    node.set_output(0, x);
    node.set_output(1, state);
  }

  static Workload workload() {
    return {{Shape{1, 512, 128}, Workload::weights({512, 1, 4})}, {{"activation", "silu"}}};
  }

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : dilation_{info.lenient().attribute<Index>("dilation", 1)},
          is_last_{info.lenient().attribute("channels_last", false)} {
      for (const char* name : {"state_window", "state_length", "state_update_capacity",
                               "input_channels", "input_channel_offset"})
        refuse_attribute(info, name);
      refuse_attribute<Index>(info, "ndim", 1);
      refuse_attribute<Index>(info, "state_channels_last", -1);
      if (info.choice("activation", {"none", "silu", "swish"}) != 0)
        activation_.emplace(info.cpu(), compute::Silu<Activations::exact>{});
    }

    void run(RunContext& context, In<T> x, In<T> weights, OptionalIn<T> bias, OptionalIn<T> past,
             Out<T> y, Out<T> present) const {
      const Index channels = weights.shape()[0];
      const Index taps = weights.shape()[2];
      const Index length = x.shape()[is_last_ ? 1 : 2];
      const Index kept = present.shape()[is_last_ ? 1 : 2];
      context.threads().for_ranges(
          x.shape()[0] * channels, length * (taps + 3) + kept, [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              // The offset of this row's `step` in a tensor whose length is `steps`.
              const auto place = [&](Index step, Index steps) {
                return is_last_ ? (row / channels * steps + step) * channels + row % channels
                                : row * steps + step;
              };
              // Indexes the past state followed by the input.
              const auto at = [&](Index i) {
                return i >= kept ? x[place(i - kept, length)] : past ? (*past)[place(i, kept)] : 0;
              };
              const T* filter = weights.data() + row % channels * taps;
              for (Index i = 0; i < length; ++i) {
                if (i % 256 == 255) context.throw_if_cancelled();
                T sum = bias ? (*bias)[row % channels] : 0;
                for (Index tap = 0; tap < taps; ++tap) sum += filter[tap] * at(i + tap * dilation_);
                y[place(i, length)] = sum;
              }
              for (Index i = 0; i < kept; ++i) present[place(i, kept)] = at(length + i);
            }
          });
      if (activation_) (*activation_)(context.threads(), y.data(), y.data(), y.size());
    }

   private:
    Index dilation_;
    bool is_last_;
    std::optional<compute::Map<T>> activation_;
  };
};

}  // namespace detail

struct CausalConvWithState : detail::CausalConv {
  static constexpr auto schema = schema_for(opsets(27, newest_opset));
};

// The attributes from `ndim` on are for GPUs, and only their defaults are accepted.
struct MsCausalConvWithState : detail::CausalConv {
  static constexpr auto schema =
      schema_for(opsets(1, 1), domain(detail::microsoft_domain), attribute<Index>("dilation"),
                 attribute<bool>("channels_last"), attribute<Index>("ndim"),
                 attribute<Index>("state_window"), attribute<Index>("state_length"),
                 attribute<Index>("state_channels_last"), attribute<Index>("state_update_capacity"),
                 attribute<Index>("input_channels"), attribute<Index>("input_channel_offset"));
};

}  // namespace tenon::ops::inline TENON_ABI
