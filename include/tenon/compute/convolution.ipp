#pragma once

#include <tenon/compute/convolution.hpp>
#include <tenon/compute/depthwise.hpp>
#include <tenon/core/shape.hpp>

namespace tenon::compute::inline TENON_ABI {

TENON_DEFINE Index packed_filter_bytes(const Gemm& gemm, const FilterShape& shape) {
  if (shape.is_depthwise()) return checked_multiply(shape.filters * shape.taps, sizeof(float));
  return checked_multiply(
      shape.groups, gemm.packed_bytes(shape.taps * shape.group_channels, shape.group_filters()));
}

TENON_DEFINE Index most_packed_filter_bytes(const FilterShape& shape) {
  if (shape.is_depthwise()) return packed_filter_bytes({}, shape);
  return checked_multiply(shape.groups, Gemm::most_packed_bytes(shape.taps * shape.group_channels,
                                                                shape.group_filters()));
}

TENON_DEFINE void pack_filters(const Threads& threads, const Gemm& gemm, const FilterShape& shape,
                               const float* weights, std::byte* packed) {
  const Index taps = shape.taps;
  if (shape.is_depthwise()) {
    auto* to = reinterpret_cast<float*>(packed);
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index filter = 0; filter < shape.filters; ++filter) *to++ = weights[filter * taps + tap];
    }
    return;
  }
  const Index depth = taps * shape.group_channels;
  const Index group_bytes = gemm.packed_bytes(depth, shape.group_filters());
  for (Index group = 0; group < shape.groups && group_bytes > 0; ++group) {
    for (Index tap = 0; tap < taps; ++tap) {
      const float* first = weights + group * shape.group_filters() * depth + tap;
      gemm.pack_rows(threads, {first, shape.group_channels, shape.group_filters(), taps, depth},
                     tap * shape.group_channels, depth, packed + group * group_bytes);
    }
  }
}

TENON_DEFINE Convolution::Convolution(const Cpu& cpu, const Gemm& gemm, const FilterShape& shape,
                                      const Window& window, Index batch)
    : gemm_{gemm}, shape_{shape}, window_{window}, batch_{batch} {
  if (shape.is_depthwise()) {
    depthwise_ = resolve<detail::DepthwiseLines>(cpu);
    return;
  }
  const auto& [depth, height, width] = window.axes;
  const Index channels = shape.channels();
  const Index padded =
      Shape{batch, depth.padded(), height.padded(), width.padded(), channels}.count();
  if (padded != batch * window.input_pixels() * channels) padded_floats_ = padded;

  // Where a window's pixels are adjacent and whole, each of its lines is a single run.
  const bool whole_lines = shape.groups == 1 && width.dilation == 1;
  run_length_ = shape.group_channels * (whole_lines ? width.kernel : 1);
  if (run_length_ == 0) run_offsets_.push_back(0);
  for (Index z = 0; z < depth.kernel && run_length_ > 0; ++z) {
    for (Index y = 0; y < height.kernel; ++y) {
      const Index line = z * depth.dilation * height.padded() + y * height.dilation;
      for (Index x = 0; x < (whole_lines ? 1 : width.kernel); ++x) {
        run_offsets_.push_back((line * width.padded() + x * width.dilation) * channels);
      }
    }
  }
}

TENON_DEFINE void Convolution::pad(const Threads& threads, const float* x, float* padded) const {
  const WindowAxis& depth = window_.depth();
  const WindowAxis& height = window_.height();
  const WindowAxis& width = window_.width();
  const Index channels = shape_.channels();
  const Index length = width.padded() * channels;
  threads.for_ranges(padded_floats_ / length, length, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      const Index plane = line / height.padded();
      const Index y = line % height.padded() - height.pad_begin;
      const Index z = plane % depth.padded() - depth.pad_begin;
      float* to = padded + line * length;
      if (y < 0 || y >= height.input || z < 0 || z >= depth.input) {
        std::fill_n(to, length, 0.0F);
        continue;
      }
      const Index source = (plane / depth.padded() * depth.input + z) * height.input + y;
      to = std::fill_n(to, width.pad_begin * channels, 0.0F);
      to = std::copy_n(x + source * width.input * channels, width.input * channels, to);
      std::fill_n(to, width.pad_end * channels, 0.0F);
    }
  });
}

TENON_DEFINE void Convolution::locate(const float* image, Index first,
                                      std::span<const float*> starts) const {
  const auto& [depth, height, width] = window_.axes;
  const Index channels = shape_.channels();
  for (Index i = 0; i < std::ssize(starts);) {
    const Index line = (first + i) / width.output;
    const Index plane = line / height.output;
    const Index z = plane / depth.output * depth.padded() + plane % depth.output * depth.stride;
    const Index y = z * height.padded() + line % height.output * height.stride;
    for (Index x = (first + i) % width.output; x < width.output && i < std::ssize(starts); ++x) {
      starts[i++] = image + (y * width.padded() + x * width.stride) * channels;
    }
  }
}

TENON_DEFINE void Convolution::operator()(const Threads& threads, const float* x,
                                          const std::byte* packed, float* y,
                                          const Epilogue& epilogue, float* scratch) const {
  if (depthwise_ != nullptr) {
    const detail::DepthwiseWork work{
        window_, shape_.filters, x, reinterpret_cast<const float*>(packed), y, epilogue};
    threads.for_ranges(batch_ * window_.output_lines(),
                       window_.width().output * shape_.filters * shape_.taps / 4,
                       [&](Index begin, Index end) { depthwise_(&work, begin, end); });
    return;
  }
  if (padded_floats_ > 0) {
    pad(threads, x, scratch);
    x = scratch;
  }
  const Index pixels = batch_ * window_.output_pixels();
  const Index depth = shape_.taps * shape_.group_channels;
  const Index filters = shape_.group_filters();
  const Index group_bytes = gemm_.packed_bytes(depth, filters);
  for_each_product(
      threads, shape_.groups, pixels * depth * filters, [&](Index group, int, const Threads& own) {
        const auto rows = [&](Index first, std::span<const float*> starts) {
          locate(x + group * shape_.group_channels, first, starts);
        };
        const Index column = group * filters;
        gemm_.multiply(own, GemmRows{pixels, rows, run_offsets_, run_length_},
                       packed + group * group_bytes,
                       {y + column, filters, shape_.filters, epilogue.from(column, column)});
      });
}

}  // namespace tenon::compute::inline TENON_ABI
