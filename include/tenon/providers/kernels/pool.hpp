#pragma once

#include <tenon/device/map.hpp>
#include <tenon/ops/conv/pool.hpp>
#include <tenon/providers/kernels/sum.hpp>
#include <tenon/providers/kernels/window.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view pool_source = R"(
#define IN_PADDED(axis) (TAP_AT(axis) < w.axis.input + w.axis.pad_end)
kernel void pool(IN(float, x), OUT(float, y), Window w, int channels, int count, int counts_padding) {
  const uint item = get_global_id(0);
  if (item >= count) return;
  const int4 corner = corner_of(w, item / channels);
  float result = AVERAGES ? 0 : -INFINITY, lost = 0;
  int divisor = 0;
  FOR_EACH_TAP(w, tap) {
    const int pixel = pixel_at(w, corner, tap);
    if (AVERAGES) divisor += counts_padding ? IN_PADDED(x) && IN_PADDED(y) && IN_PADDED(z) : pixel >= 0;
    if (pixel < 0) continue;
    const float value = x[x_at + pixel * channels + item % channels];
    if (AVERAGES) ACCUMULATE(result, lost, value);
    if (!AVERAGES && (value > result || isnan(value))) result = value;
  }
  y[y_at + item] = AVERAGES ? result / max(divisor, 1) : result;
}
)";

template <class Op, ops::ImageLayout Layout, bool Averages>
struct Pool : Like<Op> {
  // The CPU finds MaxPool's indices.
  static bool accepts(const KernelInfo& info) { return !info.has_output(1); }

  struct Kernel : device::Kernel {
    static Commands plan(PlanContext& node) {
      Commands commands{node};
      const ops::SlidingWindow sliding{node, Layout, node.attribute<Ints>("kernel_shape")};
      // With the channels first, each is an image of its own.
      const Index channels = Layout == ops::ImageLayout::channels_last ? sliding.channels : 1;
      const Index count = node.output_shape(0).count();
      commands.launch(Source{"pool", {window_source, sum_source, pool_source}}.define(
                          "AVERAGES", Averages ? 1 : 0),
                      count, plain_group, commands.input(0), commands.output(0),
                      window_argument(sliding.window), channels, count,
                      node.lenient().attribute("count_include_pad", false));
      return commands;
    }
  };
};

using Pools =
    OperatorList<Pool<ops::MaxPool, ops::ImageLayout::channels_first, false>,
                 Pool<ops::AveragePool, ops::ImageLayout::channels_first, true>,
                 Pool<ops::ChannelsLastMaxPool, ops::ImageLayout::channels_last, false>,
                 Pool<ops::ChannelsLastAveragePool, ops::ImageLayout::channels_last, true>>;

}  // namespace tenon::device::detail::inline TENON_MODE
