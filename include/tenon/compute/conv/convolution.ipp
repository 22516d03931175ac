#pragma once

#include <tenon/compute/conv/convolution.hpp>
#include <tenon/compute/conv/depthwise.hpp>
#include <tenon/compute/movement/transpose.hpp>

namespace tenon::compute::inline TENON_ABI {

TENON_DEFINE Index packed_filter_bytes(const Gemm& gemm, const FilterShape& shape) {
  const Index depth = shape.taps * shape.group_channels;
  if (shape.has_narrow_groups()) return checked_multiply(shape.filters * depth, sizeof(float));
  return checked_multiply(shape.groups, gemm.packed_bytes(depth, shape.group_filters()));
}

TENON_DEFINE Index most_packed_filter_bytes(const FilterShape& shape) {
  if (shape.has_narrow_groups()) return packed_filter_bytes({}, shape);
  return checked_multiply(shape.groups, Gemm::most_packed_bytes(shape.taps * shape.group_channels,
                                                                shape.group_filters()));
}

TENON_DEFINE void pack_filters(const Threads& threads, const Gemm& gemm, const FilterShape& shape,
                               const float* weights, std::byte* packed) {
  const Index taps = shape.taps;
  const Index channels = shape.group_channels;
  const Index depth = taps * channels;
  if (shape.has_narrow_groups()) {
    for (Index c = 0; c < channels; ++c) {
      detail::transpose(weights + c * taps, depth,
                        reinterpret_cast<float*>(packed) + c * shape.filters,
                        channels * shape.filters, taps, shape.filters);
    }
    return;
  }
  // Pack one panel at a time, tap by tap, so that its filters stay in the cache.
  const Index filters = shape.group_filters();
  const Index panels = divide_up(filters, gemm.panel_columns());
  const Index group_bytes = gemm.packed_bytes(depth, filters);
  threads.for_ranges(
      group_bytes == 0 ? 0 : shape.groups * panels, depth * gemm.panel_columns(),
      [&](Index begin, Index end) {
        for (Index task = begin; task < end; ++task) {
          const Index group = task / panels;
          const Index first = task % panels * gemm.panel_columns();
          const Index count = std::min(gemm.panel_columns(), filters - first);
          for (Index tap = 0; tap < taps; ++tap) {
            gemm.pack_rows(
                {},
                {weights + (group * filters + first) * depth + tap, channels, count, taps, depth},
                tap * channels, depth,
                packed + group * group_bytes + gemm.offset_of_column(depth, first));
          }
        }
      });
}

TENON_DEFINE Convolution::Convolution(const Cpu& cpu, const Gemm& gemm, const FilterShape& shape,
                                      const Window& window, Index batch)
    : gemm_{gemm}, shape_{shape}, window_{window}, batch_{batch} {
  if (!shape.has_narrow_groups()) {
    rows_ = {shape, window, batch};
    return;
  }
  if (shape.group_filters() > 1 ||
      shape.taps / window.width().kernel > detail::DepthwiseRows::most) {
    depthwise_ = resolve<detail::NarrowGroupLines>(cpu);
    return;
  }
  const WindowAxis& width = window.width();
  const Index length = divide_up(width.output, width.stride == 1 ? width.dilation : 1);
  const auto offer = [&]<int Taps, int Stride>(detail::DepthwiseLines<Taps, Stride, 8>) {
    const bool fits =
        width.kernel == Taps && width.stride == Stride && (Stride == 1 || width.dilation == 1);
    if (fits) {
      depthwise_ = round_up(length, 7) < round_up(length, 8)
                       ? resolve<detail::DepthwiseLines<Taps, Stride, 7>>(cpu)
                       : resolve<detail::DepthwiseLines<Taps, Stride, 8>>(cpu);
    }
  };
  depthwise_ = resolve<detail::DepthwiseLines<1, 0, 8>>(cpu);
  offer(detail::DepthwiseLines<3, 1, 8>{});
  offer(detail::DepthwiseLines<3, 2, 8>{});
  offer(detail::DepthwiseLines<5, 1, 8>{});
  offer(detail::DepthwiseLines<5, 2, 8>{});
  offer(detail::DepthwiseLines<7, 1, 8>{});
  // A 1x1 depthwise convolution is a per-channel scale and shift.
  if (shape.taps == 1 && window.output_pixels() == window.input_pixels() && !window.has_padding())
    depthwise_ = resolve<detail::ScaleChannels>(cpu);
}

TENON_DEFINE void Convolution::operator()(const Threads& threads, const float* x,
                                          const PackedFilters& packed, ImageOutput y,
                                          const Epilogue& epilogue, float* scratch) const {
  const Index depth = shape_.taps * shape_.group_channels;
  const Index filters = shape_.group_filters();
  const Index pitch = std::max(y.pitch, shape_.filters);
  if (depthwise_ != nullptr) {
    const detail::DepthwiseWork work{window_,
                                     shape_.filters,
                                     shape_.group_channels,
                                     filters,
                                     x,
                                     reinterpret_cast<const float*>(packed.data),
                                     y.data,
                                     pitch,
                                     epilogue};
    threads.for_ranges(batch_ * window_.output_lines(),
                       window_.width().output * shape_.filters * depth / 4,
                       [&](Index begin, Index end) { depthwise_(&work, begin, end); });
    return;
  }
  if (rows_.has_padding()) {
    rows_.pad(threads, x, 0.0F, scratch);
    x = scratch;
  }
  const Index group_bytes = gemm_.packed_bytes(depth, filters);
  for_each_product(
      threads, shape_.groups, rows_.count() * depth * filters,
      [&](Index group, int, const Threads& own) {
        const auto locate = [&](Index first, std::span<const float*> starts) {
          rows_.locate(x + group * shape_.group_channels, first, starts);
        };
        const Index column = group * filters;
        const GemmRows rows{rows_.count(), locate, rows_.run_offsets(), rows_.run_length()};
        const GemmOutput output{y.data + column, filters, pitch, epilogue.from(column, column)};
        if (packed.fip != nullptr)
          return packed.fip->multiply(own, rows, output, packed.fip_scratch);
        gemm_.multiply(own, rows, packed.data + group * group_bytes, output);
      });
}

}  // namespace tenon::compute::inline TENON_ABI
