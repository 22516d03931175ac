#pragma once

#include <numeric>
#include <tenon/compute/conv/winograd.hpp>
#include <tenon/compute/conv/winograd_guard.hpp>
#include <tenon/compute/movement/transpose.hpp>
#include <tenon/core/shape.hpp>

namespace tenon::compute::inline TENON_ABI {

TENON_DEFINE ChannelShares::ChannelShares(const FilterShape& shape, const float* weights)
    : least(shape.channels(), HUGE_VALF), greatest(shape.channels(), 0) {
  // A weight below this fraction of the filter's mean counts as zero.
  constexpr float negligible = 0x1p-20F;
  const Index channels = shape.channels();
  std::vector<float> sums(channels);
  std::vector<float> smallest(channels);
  for (Index filter = 0; filter < shape.filters; ++filter) {
    double total = 0;
    for (Index c = 0; c < channels; ++c, weights += 9) {
      float sum = 0;
      float low = HUGE_VALF;
      for (int tap = 0; tap < 9; ++tap) {
        sum += std::fabs(weights[tap]);
        low = std::min(low, std::fabs(weights[tap]));
      }
      total += sums[c] = sum;
      smallest[c] = low;
    }
    const auto mean = static_cast<float>(total / static_cast<double>(channels));
    if (!std::isfinite(mean)) return;
    for (Index c = 0; c < channels && mean > 0; ++c) {
      least[c] = std::min(least[c], 9 * smallest[c] > negligible * mean ? sums[c] / mean : 0);
      greatest[c] = std::max(greatest[c], sums[c] / mean);
    }
  }
  // The spread is about 20 in trained networks. The scaling below then lets a pixel be some 13
  // times a window's mean, which their activations seldom exceed.
  const float spread =
      std::reduce(greatest.begin(), greatest.end()) / std::reduce(least.begin(), least.end());
  suit_winograd = spread >= 1 && spread <= 128;
  for (float& share : least) share *= std::min(1.5F * spread, 64.0F);
}

TENON_DEFINE Winograd::Winograd(const Cpu& cpu, Index side, const FilterShape& shape,
                                const float* weights, ChannelShares shares)
    : gemm_{Gemm::fp32(cpu)},
      side_{side},
      channels_{shape.channels()},
      filters_{shape.filters},
      point_bytes_{gemm_.packed_bytes(channels_, filters_)},
      packed_{checked_multiply(points(), point_bytes_)},
      plain_{gemm_.packed_bytes(9 * channels_, filters_)},
      shares_{std::move(shares)},
      guard_{resolve<detail::WinogradGuard>(cpu)},
      transform_input_{side == 2 ? resolve<detail::WinogradInput<2>>(cpu)
                                 : resolve<detail::WinogradInput<4>>(cpu)},
      transform_output_{side == 2 ? resolve<detail::WinogradOutput<2>>(cpu)
                                  : resolve<detail::WinogradOutput<4>>(cpu)} {
  transform_filters(weights);
}

TENON_DEFINE void Winograd::transform_filters(const float* weights) {
  const auto* form = side_ == 2 ? detail::WinogradForm<2>::filter : detail::WinogradForm<4>::filter;
  // Each of the three rows that are combined holds one filter tap for a few channels.
  const auto combine = [](const double(&factors)[3], const float* from, Index stride, float* to,
                          Index count) {
    const std::array<float, 3> f{static_cast<float>(factors[0]), static_cast<float>(factors[1]),
                                 static_cast<float>(factors[2])};
    for (Index i = 0; i < count; ++i)
      to[i] = f[0] * from[i] + f[1] * from[stride + i] + f[2] * from[2 * stride + i];
  };
  constexpr Index together = 8;
  const Index line = 3 * filters_;
  std::vector<float> taps(together * 3 * line);
  std::vector<float> half(together * line);
  std::vector<float> point(together * filters_);
  for (Index first = 0; first < channels_; first += together) {
    const Index count = std::min(together, channels_ - first);
    detail::transpose(weights + 9 * first, 9 * channels_, taps.data(), filters_, 9 * count,
                      filters_);
    for (Index tap = 0; tap < 9; ++tap) {
      gemm_.pack_rows({}, {&taps[tap * filters_], count, filters_, 9 * filters_},
                      tap * channels_ + first, 9 * channels_, plain_.data());
    }
    for (Index i = 0; i < side_ + 2; ++i) {
      for (Index c = 0; c < count; ++c)
        combine(form[i], &taps[3 * c * line], line, &half[c * line], line);
      for (Index j = 0; j < side_ + 2; ++j) {
        for (Index c = 0; c < count; ++c)
          combine(form[j], &half[c * line], filters_, &point[c * filters_], filters_);
        gemm_.pack_rows({}, {point.data(), count, filters_}, first, channels_,
                        packed_.data() + (i * (side_ + 2) + j) * point_bytes_);
      }
    }
  }
}

TENON_DEFINE bool Winograd::use_fip(FunctionRef<std::optional<Fip>(std::byte*)> adopt) {
  bool is_used = false;
  for (Index point = 0; point < points(); ++point)
    is_used |= fips_.emplace_back(adopt(packed_.data() + point * point_bytes_)).has_value();
  return is_used;
}

// An odd number of cache lines, so that a product's rows do not all map to one cache set.
TENON_DEFINE Index Winograd::tile_floats(Index channels) const {
  return round_up(checked_multiply(points(), channels), 32) + 16;
}

TENON_DEFINE Winograd::Blocks Winograd::divide(const Window& window, Index batch,
                                               int threads) const {
  // Every block reads all the filters again, so it cannot be very short.
  constexpr Index cached_floats = Index{1} << 17;
  const Index longest =
      std::clamp<Index>(cached_floats / (points() * (channels_ + filters_)), 32, longest_block);
  const Index tiles =
      batch * divide_up(window.height().output, side_) * divide_up(window.width().output, side_);
  Index count = divide_up(tiles, longest);
  const int lanes = count >= threads ? threads : 1;
  count = round_up(count, lanes);
  const Index length = std::min(tiles, round_up(divide_up(tiles, count), 4));
  return {tiles, length, divide_up(tiles, length), lanes};
}

TENON_DEFINE Index Winograd::scratch_floats(const Window& window, Index batch, int threads) const {
  const Blocks blocks = divide(window, batch, threads);
  return Shape{blocks.lanes, blocks.length, tile_floats(channels_) + tile_floats(filters_)}
             .count() +
         (fips_.empty() ? 0 : Fip::scratch_floats(blocks.length, channels_, threads));
}

// This tile's transformed input and products are no longer needed, so their memory is reused.
TENON_DEFINE void Winograd::compute_directly(const detail::WinogradTiles& block, Index tile) const {
  const WindowAxis& height = block.window->height();
  const WindowAxis& width = block.window->width();
  const detail::TileCorner corner{*block.window, side_, block.first + tile};
  const Index size = side_ + 2;
  float* patch = block.inputs + tile * block.input_stride;
  std::fill_n(patch, points() * channels_, 0.0F);
  for (Index point = 0; point < points(); ++point) {
    const Index y = corner.top - height.pad_begin + point / size;
    const Index x = corner.left - width.pad_begin + point % size;
    if (y >= 0 && y < height.input && x >= 0 && x < width.input) {
      std::copy_n(block.x + ((corner.image * height.input + y) * width.input + x) * channels_,
                  channels_, patch + point * channels_);
    }
  }
  const Index rows = std::min(side_, height.output - corner.top);
  const Index columns = std::min(side_, width.output - corner.left);
  const auto locate = [&](Index pixel, std::span<const float*> starts) {
    for (const float*& start : starts) {
      start = patch + (pixel / columns * size + pixel % columns) * channels_;
      ++pixel;
    }
  };
  const std::array<Index, 3> lines{0, size * channels_, 2 * size * channels_};
  const Epilogue& epilogue = block.epilogue;
  float* sums = block.products + tile * block.product_stride;
  gemm_.multiply({}, GemmRows{rows * columns, locate, lines, 3 * channels_}, plain_.data(),
                 {sums, filters_, filters_, {.bias = epilogue.bias}});
  const Index start = (corner.image * height.output + corner.top) * width.output + corner.left;
  for (Index pixel = 0; pixel < rows * columns; ++pixel) {
    const Index first = (start + pixel / columns * width.output + pixel % columns) * block.pitch;
    for (Index at = first; at < first + filters_; ++at) {
      const Scalar<float> sum = *sums++ + (epilogue.residual ? epilogue.residual[at] : 0);
      block.y[at] = epilogue.clamp(sum).value;
    }
  }
  block.activate(start * block.pitch, rows, columns);
}

TENON_DEFINE void Winograd::operator()(const Threads& threads, const Window& window, Index batch,
                                       const float* x, ImageOutput y, const Epilogue& epilogue,
                                       float* scratch) const {
  const Blocks blocks = divide(window, batch, threads.count());
  const Index input_stride = tile_floats(channels_);
  const Index product_stride = tile_floats(filters_);
  float* fip_scratch = scratch + blocks.lanes * blocks.length * (input_stride + product_stride);
  const Threads own = blocks.lanes == 1 ? threads : Threads{};
  threads.at_most(blocks.lanes).for_each(blocks.count, [&](Index number, int lane) {
    const Index first = number * blocks.length;
    const Index tiles = std::min(blocks.length, blocks.tiles - first);
    float* inputs = scratch + lane * blocks.length * (input_stride + product_stride);
    float* products = inputs + blocks.length * input_stride;
    const detail::WinogradTiles block{&window,
                                      first,
                                      channels_,
                                      filters_,
                                      x,
                                      inputs,
                                      input_stride,
                                      products,
                                      product_stride,
                                      y.data,
                                      std::max(y.pitch, filters_),
                                      epilogue};
    std::array<bool, longest_block> is_direct{};
    own.for_ranges(tiles, input_stride, [&](Index begin, Index end) {
      transform_input_(&block, begin, end);
      guard_(&block, side_, shares_.least.data(), shares_.greatest.data(), begin, end,
             is_direct.data());
    });
    for_each_product(
        own, points(), tiles * channels_ * filters_,
        [&](Index point, int inner_lane, const Threads& some) {
          const Matrix<float> rows{inputs + point * channels_, tiles, channels_, input_stride};
          const GemmOutput output{products + point * filters_, filters_, product_stride};
          if (fips_.empty() || !fips_[point])
            return gemm_.multiply(some, rows, packed_.data() + point * point_bytes_, output);
          // At most one of `lane` and `inner_lane` is nonzero, so their sum identifies the thread.
          fips_[point]->multiply(
              some, rows, output,
              fip_scratch + Fip::scratch_floats(blocks.length, channels_, lane + inner_lane));
        });
    own.for_ranges(tiles, product_stride, [&](Index begin, Index end) {
      for (Index tile = begin; tile < end; ++tile) {
        if (is_direct[tile]) {
          compute_directly(block, tile);
        } else {
          transform_output_(&block, tile, tile + 1);
        }
      }
    });
  });
}

}  // namespace tenon::compute::inline TENON_ABI
