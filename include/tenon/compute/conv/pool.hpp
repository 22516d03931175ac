// Pooling over channels-last images. A channels-first tensor is a batch of one-channel images.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/compute/math/reduce.hpp>

namespace tenon::compute::inline TENON_ABI {

enum class PoolDivisor : std::uint8_t { none, pixels, pixels_and_padding };

struct Pooling {
  Window window;
  Index channels;
  PoolDivisor divisor;
};

// Computes the output lines in [begin, end). Padding takes no part in the reduction.
template <class Functor>
struct PoolLines {
  // Integers have no routine for each instruction set, so they use the compiler's own vectors.
  template <class T>
  static void combine(const T* from, T* to, Index count) {
    Index i = 0;
    if constexpr (std::same_as<Functor, Maximum>) {
      // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
      typedef T Lanes __attribute__((vector_size(16), aligned(1), may_alias));
      for (constexpr Index lanes = 16 / sizeof(T); i + lanes <= count; i += lanes) {
        const Lanes a = *reinterpret_cast<const Lanes*>(from + i);
        const Lanes b = *reinterpret_cast<const Lanes*>(to + i);
        *reinterpret_cast<Lanes*>(to + i) = a < b ? b : a;
      }
    }
    for (; i < count; ++i) to[i] = Functor{}(Scalar<T>{to[i]}, Scalar<T>{from[i]}).value;
  }

  template <class V>
  static void run(const Pooling* pooling, const Lane<V>* x, Lane<V>* y, Index begin, Index end) {
    using T = Lane<V>;
    const WindowAxis width = pooling->window.width();
    const Index channels = pooling->channels;
    for (Index number = begin; number < end; ++number) {
      const WindowLine line{pooling->window, number};
      for (Index position = 0; position < width.output; ++position) {
        const IndexRange taps = width.taps(position);
        const Index divisor = pooling->divisor == PoolDivisor::pixels_and_padding
                                  ? line.padded_lines() * width.padded_taps(position).size()
                                  : line.input_lines() * taps.size();
        T* pixel = y + (number * width.output + position) * channels;
        const Index start = width.source(position, taps.begin) * channels;
        const auto for_each_tap = [&](const auto& visit) {
          line.for_each_input_line([&](Index first, Index) {
            Index at = first * channels + start;
            for (Index left = taps.size(); left > 0; --left, at += width.dilation * channels)
              visit(x + at);
          });
        };
        if constexpr (std::integral<T>) {
          std::fill_n(pixel, channels, Functor::template identity<T>);
          for_each_tap([&](const T* from) { combine(from, pixel, channels); });
          continue;
        }
        const auto pool = [&]<int Count>(std::integral_constant<int, Count>, Index channel,
                                         auto access) {
          V results[Count];
          V totals[Count];
          Index terms = 0;
#pragma GCC unroll 4
          for (int v = 0; v < Count; ++v) results[v] = totals[v] = Functor::template identity<T>;
          for_each_tap([&](const T* from) {
#pragma GCC unroll 4
            for (int v = 0; v < Count; ++v)
              results[v] = Functor{}(results[v], access.load(from + channel + v * V::lanes));
            if constexpr (sums_floats<Functor, T>) {
              if (++terms % block_terms != 0) return;
#pragma GCC unroll 4
              for (int v = 0; v < Count; ++v) detail::carry_over(results[v], totals[v]);
            }
          });
#pragma GCC unroll 4
          for (int v = 0; v < Count; ++v) {
            if constexpr (sums_floats<Functor, T>) results[v] = results[v] + totals[v];
            if (pooling->divisor != PoolDivisor::none)
              results[v] = results[v] / static_cast<T>(divisor);
            access.store(results[v], pixel + channel + v * V::lanes);
          }
        };
        Index channel = 0;
        for (; channel + 4 * V::lanes <= channels; channel += 4 * V::lanes)
          pool(std::integral_constant<int, 4>{}, channel, detail::Access<V, true>{V::lanes});
        for_each_vector<V>(channels - channel, [&](Index i, auto access) {
          pool(std::integral_constant<int, 1>{}, channel + i, access);
        });
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
