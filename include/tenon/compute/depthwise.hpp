// Convolution with one filter per channel, vectorised across the channels.
#pragma once

#include <tenon/compute/dispatch.hpp>
#include <tenon/compute/epilogue.hpp>
#include <tenon/compute/window.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

struct DepthwiseWork {
  Window window;
  Index channels;
  const float* x;
  const float* weights;  // [tap][channel]
  float* y;
  Epilogue epilogue;
};

struct DepthwiseLines {
  template <class V>
  static void run(const DepthwiseWork* work, Index begin, Index end) {
    constexpr int group = 4;
    const WindowAxis& width = work->window.width();
    for (Index number = begin; number < end; ++number) {
      const WindowLine line{work->window, number};
      for (Index position = 0; position < width.output;) {
        const IndexRange taps = width.taps(position);
        const Index pixel = number * width.output + position;
        const Index last = position + group - 1;
        // Neighbours that are clear of the padding share each weight that is loaded.
        if (last < width.output && taps.size() == width.kernel &&
            width.taps(last).size() == width.kernel) {
          pixels<V, group, 2>(*work, line, taps, position, pixel);
          position += group;
        } else {
          pixels<V, 1, 4>(*work, line, taps, position, pixel);
          ++position;
        }
      }
    }
  }

 private:
  template <class V, int Pixels, int Vectors>
  static void pixels(const DepthwiseWork& work, const WindowLine& line, IndexRange taps,
                     Index position, Index pixel) {
    const WindowAxis& width = work.window.width();
    const Index channels = work.channels;
    const Index tap_stride = width.dilation * channels;
    const Index pixel_stride = width.stride * channels;
    const Index start = width.source(position, taps.begin);

    const auto block = [&]<int Count>(std::integral_constant<int, Count>, Index channel,
                                      auto access) {
      V sums[Pixels][Count];
#pragma GCC unroll 4
      for (auto& row : sums) {
#pragma GCC unroll 4
        for (V& sum : row) sum = 0;
      }
      line.for_each_input_line([&](Index first, Index first_tap) {
        Index from = (first + start) * channels + channel;
        const float* w = work.weights + (first_tap + taps.begin) * channels + channel;
        for (Index left = taps.size(); left > 0; --left, from += tap_stride, w += channels) {
#pragma GCC unroll 4
          for (int v = 0; v < Count; ++v) {
            const V weight = access.load(w + v * V::lanes);
#pragma GCC unroll 4
            for (int p = 0; p < Pixels; ++p) {
              sums[p][v] = fma(access.load(work.x + from + p * pixel_stride + v * V::lanes), weight,
                               sums[p][v]);
            }
          }
        }
      });
      const Index at = pixel * channels + channel;
      work.epilogue.from(channel, at).store(sums, work.y + at, channels, access);
    };

    Index channel = 0;
    for (; channel + Vectors * V::lanes <= channels; channel += Vectors * V::lanes) {
      block(std::integral_constant<int, Vectors>{}, channel, Access<V, true>{V::lanes});
    }
    for_each_vector<V>(channels - channel, [&](Index i, auto access) {
      block(std::integral_constant<int, 1>{}, channel + i, access);
    });
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
