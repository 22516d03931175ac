// Pooling over channels-last images. A channels-first tensor is a batch of one-channel images.
#pragma once

#include <tenon/compute/dispatch.hpp>
#include <tenon/compute/functors.hpp>
#include <tenon/compute/window.hpp>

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
        for_each_vector<V>(channels, [&](Index channel, auto access) {
          V result = Functor::template identity<T>;
          line.for_each_input_line([&](Index first, Index) {
            for (Index tap = taps.begin; tap < taps.end; ++tap) {
              result = Functor{}(
                  result,
                  access.load(x + (first + width.source(position, tap)) * channels + channel));
            }
          });
          if (pooling->divisor != PoolDivisor::none) result = result / static_cast<T>(divisor);
          access.store(result, pixel + channel);
        });
      }
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI
