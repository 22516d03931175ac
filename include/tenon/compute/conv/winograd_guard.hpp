// Winograd's transforms mix a whole tile, so an output's error is proportional to the tile's
// largest inputs, not to those of its own window. This finds the tiles where the two differ widely,
// as next to a NaN, an outlier or a patch of zeros. Those are computed directly.
#pragma once

#include <tenon/compute/conv/winograd_transforms.hpp>
#include <tenon/compute/math/reduce.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

class WinogradGuard {
 public:
  // Sets `is_direct` for the tiles in [begin, end). The shares are those of `ChannelShares`.
  template <class V>
  static void run(const WinogradTiles* block, Index side, const float* least_shares,
                  const float* greatest_shares, Index begin, Index end, bool* is_direct) {
    Column columns[most_size];
    for (Index tile = begin; tile < end; ++tile) {
      const TileCorner corner{*block->window, side, block->first + tile};
      // Neighbours overlap in two columns.
      const Index known = tile > begin && corner.left > 0 ? 2 : 0;
      for (Index j = 0; j < known; ++j) columns[j] = columns[side + j];
      for (Index j = known; j < side + 2; ++j)
        measure<V>(*block, corner, side, j, least_shares, greatest_shares, columns[j]);
      is_direct[tile] = !is_even(*block->window, corner, side, columns);
    }
  }

 private:
  static constexpr int most_size = 6;
  // Larger inputs could overflow in the transforms.
  static constexpr float largest = 1e30F;

  struct Column {
    float thirds[most_size - 2];  // the min contribution of rows i to i + 2 to a window
    float peak;                   // the max contribution of one pixel
  };

  template <class V>
  static void measure(const WinogradTiles& block, const TileCorner& corner, Index side, Index j,
                      const float* least_shares, const float* greatest_shares, Column& column) {
    const WindowAxis& height = block.window->height();
    const WindowAxis& width = block.window->width();
    const Index top = corner.top - height.pad_begin;
    const Index x = corner.left - width.pad_begin + j;
    const Index first = std::max<Index>(top, 0);
    const Index last = std::min(top + side + 2, height.input) - 1;
    column = {};
    if (x < 0 || x >= width.input || last < first) return;
    // Padding rows read the nearest real row instead, and their `lows` are zeroed below.
    const float* pixels[most_size];
    V lows[most_size];
    V highs[most_size];
#pragma GCC unroll 6
    for (int i = 0; i < most_size; ++i) {
      const Index line = corner.image * height.input + std::clamp(top + i, first, last);
      pixels[i] = block.x + (line * width.input + x) * block.channels;
      lows[i] = highs[i] = 0;
    }
    for_each_vector<V>(block.channels, [&](Index channel, auto access) {
      const V low = access.load(least_shares + channel);
      const V high = access.load(greatest_shares + channel);
#pragma GCC unroll 6
      for (int i = 0; i < most_size; ++i) {
        const V size = abs(access.load(pixels[i] + channel));
        lows[i] = fma(size, low, lows[i]);
        highs[i] = fma(size, high, highs[i]);
      }
    });
    V peak = 0;
#pragma GCC unroll 6
    for (int i = 0; i < most_size; ++i) {
      peak = max(peak, highs[i]);
      if (top + i < first || top + i > last) lows[i] = 0;
    }
    column.peak = reduce_lanes<Plus>(peak);
#pragma GCC unroll 4
    for (int i = 0; i < most_size - 2; ++i)
      column.thirds[i] = reduce_lanes<Plus>(lows[i] + lows[i + 1] + lows[i + 2]);
  }

  // `max` ignores a NaN, but any window that contains one fails the comparison.
  static bool is_even(const Window& window, const TileCorner& corner, Index side,
                      const Column* columns) {
    float peak = 0;
    for (Index j = 0; j < side + 2; ++j) peak = std::max(peak, columns[j].peak);
    bool even = peak < largest;
    for (Index j = 0; j < std::min(side, window.width().output - corner.left); ++j) {
      for (Index i = 0; i < std::min(side, window.height().output - corner.top); ++i) {
        const float a = columns[j].thirds[i];
        const float b = columns[j + 1].thirds[i];
        const float c = columns[j + 2].thirds[i];
        // An outlier may meet a tiny weight, so any two of the three columns must be large too.
        even &= std::min(a + b + c, 4 * std::min({a + b, b + c, a + c})) >= peak;
      }
    }
    return even;
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
