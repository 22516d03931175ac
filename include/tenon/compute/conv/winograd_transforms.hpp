// The transforms of Winograd convolution, each applied down a tile and then across it.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/compute/gemm/epilogue.hpp>

namespace tenon::compute::inline TENON_ABI::detail {

template <int Side>
struct WinogradForm;

// Polynomials are evaluated at 0, 1, -1 and infinity.
template <>
struct WinogradForm<2> {
  static constexpr double filter[4][3]{{-1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};

  template <class V>
  static void input(const V (&d)[4], V (&t)[4]) {
    t[0] = d[2] - d[0];
    t[1] = d[2] + d[1];
    t[2] = d[2] - d[1];
    t[3] = d[3] - d[1];
  }

  template <class V>
  static void output(const V (&m)[4], V (&y)[2]) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = m[3] + (m[1] - m[2]);
  }
};

// At 0, a, -a, b, -b and infinity. With a < 1 < b, fewer digits are lost than with 1 and 2.
template <>
struct WinogradForm<4> {
  static constexpr float a = 0.625F;
  static constexpr float b = 1.5F;
  static constexpr float aa = a * a;
  static constexpr float bb = b * b;
  static constexpr double at_a = 1 / (2.0 * aa * (aa - bb));
  static constexpr double at_b = 1 / (2.0 * bb * (bb - aa));
  static constexpr double filter[6][3]{{1.0 / (aa * bb), 0, 0},    {at_a, at_a* a, at_a* aa},
                                       {at_a, -at_a* a, at_a* aa}, {at_b, at_b* b, at_b* bb},
                                       {at_b, -at_b* b, at_b* bb}, {0, 0, 1}};

  template <class V>
  static void input(const V (&d)[6], V (&t)[6]) {
    const V even_a = fma(d[2], -bb, d[4]);
    const V odd_a = fma(d[1], -bb, d[3]);
    const V even_b = fma(d[2], -aa, d[4]);
    const V odd_b = fma(d[1], -aa, d[3]);
    t[0] = fma(d[0], aa * bb, fma(d[2], -aa, even_a));
    t[1] = fma(odd_a, a, even_a);
    t[2] = fma(odd_a, -a, even_a);
    t[3] = fma(odd_b, b, even_b);
    t[4] = fma(odd_b, -b, even_b);
    t[5] = fma(odd_a, -aa, fma(d[3], -bb, d[5]));
  }

  template <class V>
  static void output(const V (&m)[6], V (&y)[4]) {
    const V even_a = m[1] + m[2];
    const V odd_a = m[1] - m[2];
    const V even_b = m[3] + m[4];
    const V odd_b = m[3] - m[4];
    y[0] = m[0] + (even_a + even_b);
    y[1] = fma(odd_a, a, odd_b * b);
    y[2] = fma(even_a, aa, even_b * bb);
    y[3] = fma(odd_a, aa * a, fma(odd_b, bb * b, m[5]));
  }
};

// One block of tiles. A transformed tile is [point][channel], and the next is a stride further.
struct WinogradTiles {
  const Window* window;
  Index first;  // tiles are numbered across the batch
  Index channels;
  Index filters;
  const float* x;
  float* inputs;
  Index input_stride;
  float* products;
  Index product_stride;
  float* y;
  Index pitch;  // the stride between y's pixels
  Epilogue epilogue;

  void activate(Index start, Index rows, Index columns) const {
    for (Index row = 0; row < rows && epilogue.activation != nullptr; ++row)
      epilogue.activate(y + start + row * window->width().output * pitch, columns, filters, pitch);
  }
};

// The first output pixel of a tile.
struct TileCorner {
  TileCorner(const Window& window, Index side, Index tile) {
    const Index across = divide_up(window.width().output, side);
    const Index down = divide_up(window.height().output, side);
    image = tile / across / down;
    top = tile / across % down * side;
    left = tile % across * side;
  }

  Index image;
  Index top;
  Index left;
};

template <int Side>
struct WinogradInput {
  template <class V>
  static void run(const WinogradTiles* block, Index begin, Index end) {
    constexpr int size = Side + 2;
    const WindowAxis height = block->window->height();
    const WindowAxis width = block->window->width();
    const Index channels = block->channels;
    const float* x = block->x;
    for (Index tile = begin; tile < end; ++tile) {
      const TileCorner corner{*block->window, Side, block->first + tile};
      const Index top = corner.top - height.pad_begin;
      const Index left = corner.left - width.pad_begin;
      const Index start = ((corner.image * height.input + top) * width.input + left) * channels;
      unsigned rows = 0;  // a bit for each row that is not padding
      for (int i = 0; i < size; ++i)
        rows |= (top + i >= 0 && top + i < height.input ? 1U : 0U) << i;
      float* to = block->inputs + tile * block->input_stride;
      for_each_vector<V>(channels, [&](Index channel, auto access) {
        V half[size][size];
#pragma GCC unroll 1
        for (int j = 0; j < size; ++j) {
          const unsigned inside = left + j >= 0 && left + j < width.input ? rows : 0;
          V column[size];
#pragma GCC unroll 6
          for (int i = 0; i < size; ++i) {
            column[i] = (inside >> i & 1U) != 0
                            ? access.load(x + (start + (i * width.input + j) * channels + channel))
                            : 0;
          }
          WinogradForm<Side>::input(column, half[j]);
        }
#pragma GCC unroll 1
        for (int i = 0; i < size; ++i) {
          V row[size];
          V points[size];
#pragma GCC unroll 6
          for (int j = 0; j < size; ++j) row[j] = half[j][i];
          WinogradForm<Side>::input(row, points);
#pragma GCC unroll 6
          for (int j = 0; j < size; ++j)
            access.store(points[j], to + (i * size + j) * channels + channel);
        }
      });
    }
  }
};

template <int Side>
struct WinogradOutput {
  template <class V>
  static void run(const WinogradTiles* block, Index begin, Index end) {
    constexpr int size = Side + 2;
    const Index height = block->window->height().output;
    const Index width = block->window->width().output;
    const Index filters = block->filters;
    const Epilogue epilogue = block->epilogue;
    float* y = block->y;
    const Index pitch = block->pitch;
    for (Index tile = begin; tile < end; ++tile) {
      const TileCorner corner{*block->window, Side, block->first + tile};
      const Index rows = std::min<Index>(Side, height - corner.top);
      const Index columns = std::min<Index>(Side, width - corner.left);
      const Index start = ((corner.image * height + corner.top) * width + corner.left) * pitch;
      const float* from = block->products + tile * block->product_stride;
      for_each_vector<V>(filters, [&](Index filter, auto access) {
        const V bias = epilogue.bias ? access.load(epilogue.bias + filter) : 0;
        V half[size][Side];
#pragma GCC unroll 1
        for (int j = 0; j < size; ++j) {
          V column[size];
#pragma GCC unroll 6
          for (int i = 0; i < size; ++i)
            column[i] = access.load(from + (i * size + j) * filters + filter);
          WinogradForm<Side>::output(column, half[j]);
        }
        for (Index i = 0; i < rows; ++i) {
          V row[size];
          V sums[Side];
#pragma GCC unroll 6
          for (int j = 0; j < size; ++j) row[j] = half[j][i];
          WinogradForm<Side>::output(row, sums);
#pragma GCC unroll 4
          for (int j = 0; j < Side; ++j) {
            if (j >= columns) break;
            const Index at = start + (i * width + j) * pitch + filter;
            V sum = sums[j] + bias;
            if (epilogue.residual) sum = sum + access.load(epilogue.residual + at);
            access.store(epilogue.clamp(sum), y + at);
          }
        }
      });
      block->activate(start, rows, columns);
    }
  }
};

}  // namespace tenon::compute::inline TENON_ABI::detail
