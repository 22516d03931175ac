// Pooling over channels-last images. A channels-first tensor is a batch of one-channel images.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/compute/math/reduce.hpp>

namespace tenon::compute::inline TENON_ABI {

// What a pool's result is divided by: nothing, or the window's pixels without or with padding.
enum class PoolDivisor : std::uint8_t { none, pixels, pixels_and_padding };

// The geometry of a pooling operation.
struct Pooling {
  Window window;
  Index channels;
  PoolDivisor divisor;

  Index divisor_at(const WindowLine& line, Index position) const {
    return divisor == PoolDivisor::pixels_and_padding
               ? line.padded_lines() * window.width().padded_taps(position).size()
               : line.input_lines() * window.width().taps(position).size();
  }
};

// Computes the output lines in [begin, end) in two passes: down the window, and then across it.
// Vectors run along a line, so they are full however few the channels.
template <class Functor>
struct SeparablePoolLines {
  static constexpr Index buffer_floats = 4096;

  // Whether this routine applies. Sums of more than `block_terms` terms need `PoolLines`.
  static bool takes(const Pooling& pooling) {
    const WindowAxis& width = pooling.window.width();
    const Index span = (width.kernel - 1) * width.dilation + 1;
    return width.kernel <= block_terms && pooling.window.taps() / width.kernel <= block_terms &&
           std::max(span, width.stride) <= buffer_floats / 4 / pooling.channels;
  }

  // Whether a single pass is used instead, which reduces the taps in order. That needs one channel,
  // and a small window that never reaches the padding.
  static bool keeps_order(const Pooling& pooling) {
    Index taps = 1;
    for (const WindowAxis& axis : pooling.window.axes) {
      if (axis.kernel > most_in_order || axis.pad_begin != 0 ||
          axis.source(axis.output - 1, axis.kernel - 1) >= axis.input)
        return false;
      taps *= axis.kernel;
    }
    return pooling.channels == 1 && taps <= most_in_order;
  }

  template <class V>
  static void run(const Pooling* pooling, const Lane<V>* x, Lane<V>* y, Index begin, Index end) {
    if constexpr (!OneLane<V>) {
      const WindowAxis width = pooling->window.width();
      const Index channels = pooling->channels;
      const Index span = (width.kernel - 1) * width.dilation + 1;
      const Index most_pixels = (buffer_floats / channels - span) / width.stride + 1;
      const bool is_in_order = keeps_order(*pooling);
      alignas(64) float columns[buffer_floats];
      for (Index number = begin; number < end; ++number) {
        const WindowLine line{pooling->window, number};
        for (Index first = 0; first < width.output; first += most_pixels) {
          const Index count = std::min(most_pixels, width.output - first);
          float* to = y + (number * width.output + first) * channels;
          const Index start = width.source(first, 0);
          if (is_in_order) {
            at_once<V>(line, width, x + start, count, columns, to);
          } else {
            down<V>(line, x, start * channels, ((count - 1) * width.stride + span) * channels,
                    width.input * channels, channels, columns);
            across<V>(width, channels, columns, count, to);
          }
          if (pooling->divisor != PoolDivisor::none) divide<V>(*pooling, line, first, count, to);
        }
      }
    }
  }

 private:
  static constexpr float identity = Functor::template identity<float>;

  static constexpr Index most_in_order = 9;

  template <class V>
  static void at_once(const WindowLine& line, const WindowAxis& width, const float* x, Index count,
                      float* spare, float* to) {
    const float* taps[most_in_order];
    Index taken = 0;
    line.for_each_input_line([&](Index first, Index) {
      for (Index tap = 0; tap < width.kernel; ++tap)
        taps[taken++] = x + first + tap * width.dilation;
    });
    reduce<V>((count - 1) * width.stride + 1, taken, [&](Index term) { return taps[term]; },
              width.stride == 1 ? to : spare);
    if (width.stride > 1) decimate<V>(spare, width.stride, count, to);
  }

  template <class V>
  static void decimate(const float* from, Index stride, Index count, float* to) {
    Index p = 0;
    for (; stride == 2 && p + V::lanes < count; p += V::lanes) {
      [&]<int... I>(std::integer_sequence<int, I...>) {
        V::from_bits(__builtin_shufflevector(V::load(from + 2 * p).bits(),
                                             V::load(from + 2 * p + V::lanes).bits(), 2 * I...))
            .store(to + p);
      }(std::make_integer_sequence<int, V::lanes>{});
    }
    for (; p < count; ++p) to[p] = from[p * stride];
  }

  // Reduces `count` floats from `start` on, of which those outside [0, length) are padding.
  template <class V>
  static void down(const WindowLine& line, const float* x, Index start, Index count, Index length,
                   Index channels, float* columns) {
    const Index low = std::clamp<Index>(-start, 0, count);
    const Index high = line.input_lines() == 0 ? low : std::clamp(length - start, low, count);
    for_each_vector<V>(low, [&](Index i, auto access) { access.store(identity, columns + i); });
    for_each_vector<V>(count - high,
                       [&](Index i, auto access) { access.store(identity, columns + high + i); });
    const float* lines[block_terms];
    Index taken = 0;
    if (high > low)
      line.for_each_input_line(
          [&](Index first, Index) { lines[taken++] = x + (first * channels + start + low); });
    reduce<V>(
        high - low, taken, [&](Index term) { return lines[term]; }, columns + low);
  }

  template <class V>
  static void across(const WindowAxis& width, Index channels, float* columns, Index count,
                     float* to) {
    const Index step = width.dilation * channels;
    const auto reduce_from = [&](const float* from, Index floats, float* result) {
      reduce<V>(
          floats, width.kernel, [&](Index tap) { return from + tap * step; }, result);
    };
    if (width.stride == 1) return reduce_from(columns, count * channels, to);
    if (channels > 1) {
      for (Index p = 0; p < count; ++p)
        reduce_from(columns + p * width.stride * channels, channels, to + p * channels);
      return;
    }
    reduce_from(columns, (count - 1) * width.stride + 1, columns);
    decimate<V>(columns, width.stride, count, to);
  }

  // to[i] = the reduction of term(t)[i] over t. `to` may be `term(0)`.
  template <class V, class Term>
  static void reduce(Index count, Index terms, const Term& term, float* to) {
    const auto some = [&]<int Vectors>(std::integral_constant<int, Vectors>, Index at,
                                       auto access) {
      V results[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) results[v] = access.load(term(0) + at + v * V::lanes);
      for (Index t = 1; t < terms; ++t) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          results[v] = Functor{}(results[v], access.load(term(t) + at + v * V::lanes));
      }
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) access.store(results[v], to + at + v * V::lanes);
    };
    Index i = 0;
    for (; i + 4 * V::lanes <= count; i += 4 * V::lanes)
      some(std::integral_constant<int, 4>{}, i, detail::Access<V, true>{V::lanes});
    for_each_vector<V>(count - i, [&](Index k, auto access) {
      some(std::integral_constant<int, 1>{}, i + k, access);
    });
  }

  template <class V>
  static void divide(const Pooling& pooling, const WindowLine& line, Index first, Index count,
                     float* to) {
    const WindowAxis& width = pooling.window.width();
    // Every window before `inner_end` ends inside the line, so those that also start inside it
    // share a divisor.
    const Index room = width.input - width.source(0, width.kernel - 1);
    const Index inner_end = std::min(room <= 0 ? 0 : divide_up(room, width.stride), first + count);
    for (Index p = first; p < first + count;) {
      const Index alike = width.source(p, 0) >= 0 && p < inner_end ? inner_end - p : 1;
      const V divisor = static_cast<float>(pooling.divisor_at(line, p));
      for_each_vector<V>(alike * pooling.channels, [&](Index i, auto access) {
        access.store(access.load(to + i) / divisor, to + i);
      });
      p += alike;
      to += alike * pooling.channels;
    }
  }
};

// Pools the output lines in [begin, end) pixel by pixel, for any window and type. Padding takes no
// part in the reduction.
template <class Functor>
struct PoolLines {
  // Integer routines are not compiled per instruction set, so this uses the compiler's vectors.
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
        const Index divisor = pooling->divisor_at(line, position);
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
