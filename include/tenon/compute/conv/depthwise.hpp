// Convolutions whose groups are too narrow for a matrix product. Vectors run across the filters.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/compute/gemm/epilogue.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

struct DepthwiseWork {
  Window window;
  Index filters;
  Index group_channels;
  Index group_filters;
  const float* x;
  const float* weights;  // [tap][channel of the group][filter]
  float* y;
  Epilogue epilogue;
};

// Computes the output lines in [begin, end), eight pixels at a time. `Taps` and `Stride` are those
// of the width, for a depthwise convolution without dilation; neighbouring pixels then share the
// vectors that are loaded. With zeros, it takes any window and any narrow groups.
template <int Taps, int Stride>
struct DepthwiseLines {
  static constexpr int pixels = 8;

  template <class V>
  static void run(const DepthwiseWork* given, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      const DepthwiseWork work = *given;
      const Index length = work.window.width().output;
      for (Index number = begin; number < end; ++number) {
        const WindowLine line{work.window, number};
        for (Index position = 0; position < length; position += pixels) {
          const Index count = std::min<Index>(pixels, length - position);
          const Index at = (number * length + position) * work.filters;
          if constexpr (Taps > 0) {
            slide<V>(work, line, position, count, at);
          } else {
            gather<V>(work, line, position, count, at);
          }
        }
        work.epilogue.activate(work.y + number * length * work.filters, 1, length * work.filters,
                               0);
      }
    }
  }

 private:
  template <class V>
  static void slide(const DepthwiseWork& work, const WindowLine& line, Index position, Index count,
                    Index at) {
    constexpr int span = (pixels - 1) * Stride + Taps;
    const Index channels = work.filters;
    const Index start = work.window.width().source(position, 0);
    const Index low = std::clamp<Index>(-start, 0, span);
    const Index high = std::clamp<Index>(work.window.width().input - start, low, span);
    const unsigned inside = (1U << high) - (1U << low);
    for_each_vector<V>(channels, [&](Index channel, auto access) {
      V sums[pixels];
      begin_sums(work, sums, channel, access);
      line.for_each_input_line([&](Index first, Index first_tap) {
        V weights[Taps];
#pragma GCC unroll 8
        for (int t = 0; t < Taps; ++t)
          weights[t] = access.load(work.weights + (first_tap + t) * channels + channel);
        Index from = (first + start) * channels + channel;
#pragma GCC unroll 32
        for (int i = 0; i < span; ++i, from += channels) {
          if ((inside >> i & 1U) == 0) [[unlikely]]
            continue;
          const V value = access.load(work.x + from);
#pragma GCC unroll 8
          for (int t = 0; t < Taps; ++t) {
            if (i >= t && (i - t) % Stride == 0 && (i - t) / Stride < pixels)
              sums[(i - t) / Stride] = fma(value, weights[t], sums[(i - t) / Stride]);
          }
        }
      });
      store_sums(work, sums, count, at + channel, access);
    });
  }

  template <class V>
  static void gather(const DepthwiseWork& work, const WindowLine& line, Index position, Index count,
                     Index at) {
    const WindowAxis& width = work.window.width();
    const Index channels = work.filters / work.group_filters * work.group_channels;
    for_each_vector<V>(work.filters, [&](Index filter, auto access) {
      // The vector's filters read the channels of the groups that they are in.
      const Index first_channel = filter / work.group_filters * work.group_channels;
      const Index first_filter = filter % work.group_filters;
      const Index taken = std::min(V::lanes, channels - first_channel);
      const auto group_starts = ((V::lane_numbers() + static_cast<unsigned>(first_filter)) >>
                                 __builtin_ctzll(work.group_filters)) *
                                static_cast<unsigned>(work.group_channels);
      V sums[pixels];
      begin_sums(work, sums, filter, access);
      line.for_each_input_line([&](Index first, Index first_tap) {
        const float* w = work.weights + first_tap * work.group_channels * work.filters + filter;
        for (Index tap = 0; tap < width.kernel; ++tap, w += work.group_channels * work.filters) {
          V values[pixels];
#pragma GCC unroll 8
          for (int p = 0; p < pixels; ++p) {
            const Index source = width.source(position + p, tap);
            values[p] = 0;
            if (source < 0 || source >= width.input) continue;
            const float* from = work.x + (first + source) * channels + first_channel;
            values[p] = taken == V::lanes ? V::load(from) : V::load_first(from, taken);
          }
          for (unsigned c = 0; c < work.group_channels; ++c) {
            const V weight = access.load(w + c * work.filters);
#pragma GCC unroll 8
            for (int p = 0; p < pixels; ++p)
              sums[p] = fma(values[p].permuted(group_starts + c), weight, sums[p]);
          }
        }
      });
      store_sums(work, sums, count, at + filter, access);
    });
  }

  template <class V, class Access>
  static void begin_sums(const DepthwiseWork& work, V (&sums)[pixels], Index filter,
                         Access access) {
    const V bias = work.epilogue.bias ? access.load(work.epilogue.bias + filter) : 0;
#pragma GCC unroll 8
    for (V& sum : sums) sum = bias;
  }

  template <class V, class Access>
  static void store_sums(const DepthwiseWork& work, V (&sums)[pixels], Index count, Index at,
                         Access access) {
#pragma GCC unroll 8
    for (int p = 0; p < pixels; ++p, at += work.filters) {
      if (p == count) break;
      if (work.epilogue.residual) [[unlikely]]
        sums[p] = sums[p] + access.load(work.epilogue.residual + at);
      access.store(work.epilogue.clamp(sums[p]), work.y + at);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
