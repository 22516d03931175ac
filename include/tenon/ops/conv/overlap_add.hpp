// A transposed convolution to so few channels that its phases would leave a product's vectors
// mostly empty. Each input pixel is multiplied by all the taps at once, and the overlapping results
// are added.
#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/conv/conv_phases.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

struct OverlapAdd {
  static bool suits(const ConvPhases& phases) {
    const auto is_narrow = [](const ConvPhases::Phase& phase) {
      return phase.filters.filters <= 8;
    };
    return phases.filters.groups == 1 && !phases.phases.empty() &&
           phases.phases[0].filters.taps > 1 &&
           phases.filters.taps * phases.filters.filters <=
               std::min<Index>(phases.filters.group_channels * 2, 256) &&
           std::all_of(phases.phases.begin(), phases.phases.end(), is_narrow);
  }

  // `spare` has room for all the weights.
  static void pack(const compute::Gemm& gemm, const compute::FilterShape& filters, const float* w,
                   float* spare, std::byte* packed) {
    compute::StridedCopy::transposing(type_of<float>,
                                      {filters.group_channels, filters.filters, filters.taps},
                                      std::array<Index, 3>{0, 2, 1})({}, w, spare);
    gemm.pack({}, {spare, filters.group_channels, filters.taps * filters.filters}, packed);
  }

  // `products` is [input pixel][tap][filter].
  static void add(const Threads& threads, const compute::Window& window, Index batch, Index filters,
                  const float* products, const float* bias, float* y) {
    const compute::WindowAxis& depth = window.depth();
    const compute::WindowAxis& height = window.height();
    const compute::WindowAxis& width = window.width();
    const Index pitch = window.taps() * filters;
    // The input position that reaches an output position through a tap, or -1.
    const auto source = [](const compute::WindowAxis& axis, Index position, Index tap) {
      const Index scaled = position + axis.pad_begin - tap * axis.dilation;
      return scaled >= 0 && scaled % axis.stride == 0 && scaled / axis.stride < axis.input
                 ? scaled / axis.stride
                 : -1;
    };
    threads.for_ranges(
        batch * window.output_lines(), width.input * pitch + width.output,
        [&](Index begin, Index end) {
          for (Index line = begin; line < end; ++line) {
            float* to = y + line * width.output * filters;
            for (Index f = 0; f < filters; ++f) {
              for (Index x = 0; x < width.output; ++x)
                to[x * filters + f] = bias == nullptr ? 0 : bias[f];
            }
            for (Index tap = 0; tap < depth.kernel * height.kernel; ++tap) {
              const Index z =
                  source(depth, line / height.output % depth.output, tap / height.kernel);
              const Index row = source(height, line % height.output, tap % height.kernel);
              if (z < 0 || row < 0) continue;
              const Index pixel =
                  ((line / window.output_lines() * depth.input + z) * height.input + row) *
                  width.input;
              add_line(width, filters, products + pixel * pitch + tap * width.kernel * filters,
                       pitch, to);
            }
          }
        });
  }

 private:
  static void add_line(const compute::WindowAxis& width, Index filters, const float* from,
                       Index pitch, float* to) {
    for (Index x = 0; x < width.input; ++x) {
      const Index start = x * width.stride - width.pad_begin;
      const auto add_taps = [&](Index tap, Index count) {
        compute::for_each_independent<4>(
            count * filters,
            [sums = to + (start + tap * width.dilation) * filters,
             terms = from + x * pitch + tap * filters](Index i) { sums[i] += terms[i]; });
      };
      if (width.dilation == 1 && start >= 0 && start + width.kernel <= width.output) {
        add_taps(0, width.kernel);
        continue;
      }
      for (Index tap = 0, at = start; tap < width.kernel; ++tap, at += width.dilation) {
        if (at >= 0 && at < width.output) add_taps(tap, 1);
      }
    }
  }
};

}  // namespace tenon::ops::inline TENON_ABI::detail
