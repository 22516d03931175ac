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
  Index pitch;  // the stride between y's pixels
  Epilogue epilogue;

  template <class V, int Pixels, class Access>
  void begin(V (&sums)[Pixels], Index filter, Access access) const {
    const V bias = epilogue.bias ? access.load(epilogue.bias + filter) : 0;
#pragma GCC unroll 8
    for (V& sum : sums) sum = bias;
  }

  // Applies the residual and the clamp, and stores the first `count` sums `step` apart.
  template <class V, int Pixels, class Access>
  void store(V (&sums)[Pixels], Index count, Index at, Index step, Access access) const {
    if (epilogue.residual) [[unlikely]] {
#pragma GCC unroll 8
      for (int p = 0; p < Pixels; ++p) {
        if (p < count) sums[p] = sums[p] + access.load(epilogue.residual + at + p * step);
      }
    }
    if (epilogue.clamp.low != least<float>) {
#pragma GCC unroll 8
      for (V& sum : sums) sum = max(sum, epilogue.clamp.low);
    }
    if (epilogue.clamp.high != greatest<float>) {
#pragma GCC unroll 8
      for (V& sum : sums) sum = min(sum, epilogue.clamp.high);
    }
#pragma GCC unroll 8
    for (int p = 0; p < Pixels; ++p, at += step) {
      if (p == count) break;
      access.store(sums[p], y + at);
    }
  }

  void activate_line(Index number) const {
    const Index length = window.width().output;
    epilogue.activate(y + number * length * pitch, length, filters, pitch);
  }
};

// Keeps the compiler from reloading a vector for each use, as x86's memory operands invite it to.
template <class V>
V in_register(V value) {
#ifdef TENON_X86
  typename V::Bits lanes = value.bits();
  asm("" : "+v"(lanes));
  return V::from_bits(lanes);
#else
  return value;
#endif
}

// The input lines under one line of output pixels, each with its first tap's weights.
struct DepthwiseRows {
  static constexpr Index most = 128;

  DepthwiseRows(const DepthwiseWork& work, Index number) {
    WindowLine{work.window, number}.for_each_input_line([&](Index pixel, Index tap) {
      rows[count++] = {work.x + pixel * work.filters, work.weights + tap * work.filters};
    });
  }

  struct Row {
    const float* x;
    const float* weights;
  };
  Row rows[most];
  Index count = 0;
};

// Some output pixels of a line.
struct DepthwiseBlock {
  Index start;  // its first input pixel, which may be padding
  Index step;   // the stride between its input pixels
  Index count;  // of output pixels
  Index target;
  Index target_step;
};

// Computes the output lines in [begin, end), as do the routines below. `Taps` and `Stride` are the
// window's along the width, and a block of `Pixels` outputs shares the loaded vectors. With a
// dilation, those outputs are `dilation` apart. A `Stride` of 0 handles any window.
template <int Taps, int Stride, int Pixels>
struct DepthwiseLines {
  template <class V>
  static void run(const DepthwiseWork* work, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      const WindowAxis& width = work->window.width();
      const Index spacing = Stride == 1 ? std::min(width.dilation, width.output) : 1;
      for (Index number = begin; number < end; ++number) {
        const DepthwiseRows rows{*work, number};
        for (Index first = 0; first < spacing; ++first) {
          Index left = divide_up(width.output - first, spacing);
          for (Index position = first; left > 0; position += Pixels * spacing, left -= Pixels) {
            const Index step = Stride == 0 ? width.stride : width.dilation;
            const bool is_inner =
                width.source(position, 0) >= 0 &&
                (span - 1) * step <
                    width.input - width.source(position, Stride == 0 ? width.kernel - 1 : 0);
            const DepthwiseBlock block{width.source(position, 0), step, left,
                                       (number * width.output + position) * work->pitch,
                                       spacing * work->pitch};
            is_inner ? slide<V, true>(*work, rows, block) : slide<V, false>(*work, rows, block);
            if (HasMasks<V> || work->filters % V::lanes == 0) continue;
            // Without masks, a partial vector takes much code, so all windows share one copy.
            DepthwiseLines<1, 0, 8>::slide<V, false, !HasMasks<V>>(
                *work, rows,
                {block.start, step * std::max(Stride, 1), std::min<Index>(left, Pixels),
                 block.target, block.target_step});
          }
        }
        work->activate_line(number);
      }
    }
  }

 private:
  static constexpr int span = Stride == 0 ? Pixels : (Pixels - 1) * Stride + Taps;

  template <int, int, int>
  friend struct DepthwiseLines;

  // A bit for each of a block's input pixels that is not padding.
  static unsigned inside_of(Index start, Index step, Index input) {
    unsigned inside = 0;
#pragma GCC unroll 1
    for (int i = 0; i < span; ++i, start += step)
      inside |= (start >= 0 && start < input ? 1U : 0U) << i;
    return inside;
  }

  template <class V, bool IsInner, bool IsRest = false>
  [[gnu::noinline, gnu::flatten]] static void slide(const DepthwiseWork& work,
                                                    const DepthwiseRows& rows,
                                                    const DepthwiseBlock& block) {
    const WindowAxis& width = work.window.width();
    const Index channels = work.filters;
    const Index step = block.step * channels;
    const unsigned inside =
        IsInner || Stride == 0 ? ~0U : inside_of(block.start, block.step, width.input);
    const auto some_channels = [&](Index channel, auto access) {
      V sums[Pixels];
      work.begin(sums, channel, access);
      const auto add_taps = [&](const float* x, Index from, const float* taps, unsigned present) {
        V weights[Taps];
#pragma GCC unroll 8
        for (int t = 0; t < Taps; ++t, taps += channels) weights[t] = access.load(taps);
        // The empty asm statements keep the compiler from hoisting every address and test, for
        // which it has too few registers.
        if constexpr (!IsInner) asm volatile("" : "+r"(present));
#pragma GCC unroll 32
        for (int i = 0; i < span; ++i, from += step) {
          asm("" : "+r"(from));
          if (!IsInner && (present >> i & 1U) == 0) [[unlikely]]
            continue;
          const V value = in_register(access.load(x + from));
          constexpr int stride = std::max(Stride, 1);
#pragma GCC unroll 8
          for (int t = 0; t < Taps; ++t) {
            if (i >= t && (i - t) % stride == 0 && (i - t) / stride < Pixels)
              sums[(i - t) / stride] = fma(value, weights[t], sums[(i - t) / stride]);
          }
        }
      };
      for (const DepthwiseRows::Row& row : std::span{rows.rows, rows.rows + rows.count}) {
        for (Index tap = 0, at = block.start; tap < (Stride == 0 ? width.kernel : 1);
             ++tap, at += width.dilation) {
          add_taps(row.x, at * channels + channel, row.weights + tap * channels + channel,
                   IsInner || Stride > 0 ? inside : inside_of(at, block.step, width.input));
        }
      }
      work.store(sums, block.count, block.target + channel, block.target_step, access);
    };
    const Index whole = channels / V::lanes * V::lanes;
    if constexpr (!IsRest) {
      for (Index channel = 0; channel < whole; channel += V::lanes)
        some_channels(channel, Access<V, true>{V::lanes});
    }
    if constexpr (IsRest || HasMasks<V>) {
      if (whole < channels) some_channels(whole, Access<V, false>{channels - whole});
    }
  }
};

// For a 1x1 window, without padding or strides.
struct ScaleChannels {
  template <class V>
  static void run(const DepthwiseWork* given, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      const DepthwiseWork work = *given;
      const Index length = work.window.width().output;
      for (Index number = begin; number < end; ++number) {
        for (Index pixel = number * length; pixel < (number + 1) * length; ++pixel) {
          const float* x = work.x + pixel * work.filters;
          for_each_vector<V>(work.filters, [&](Index channel, auto access) {
            V sums[1];
            work.begin(sums, channel, access);
            sums[0] = fma(access.load(x + channel), access.load(work.weights + channel), sums[0]);
            work.store(sums, 1, pixel * work.pitch + channel, 0, access);
          });
        }
        work.activate_line(number);
      }
    }
  }
};

// For any window, and groups of several filters.
struct NarrowGroupLines {
  static constexpr int pixels = 8;

  template <class V>
  static void run(const DepthwiseWork* given, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      const DepthwiseWork work = *given;
      const Index length = work.window.width().output;
      for (Index number = begin; number < end; ++number) {
        const WindowLine line{work.window, number};
        for (Index position = 0; position < length; position += pixels)
          gather<V>(work, line, position, length - position, number * length + position);
        work.activate_line(number);
      }
    }
  }

 private:
  template <class V>
  static void gather(const DepthwiseWork& work, const WindowLine& line, Index position, Index count,
                     Index at) {
    const WindowAxis& width = work.window.width();
    const Index channels = work.filters / work.group_filters * work.group_channels;
    for_each_vector<V>(work.filters, [&](Index filter, auto access) {
      // Each lane's filter reads the input channels of its own group.
      const Index first_channel = filter / work.group_filters * work.group_channels;
      const Index first_filter = filter % work.group_filters;
      const Index taken = std::min(V::lanes, channels - first_channel);
      const auto group_starts = ((V::lane_numbers() + static_cast<unsigned>(first_filter)) >>
                                 __builtin_ctzll(work.group_filters)) *
                                static_cast<unsigned>(work.group_channels);
      V sums[pixels];
      work.begin(sums, filter, access);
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
      work.store(sums, count, at * work.pitch + filter, work.pitch, access);
    });
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
