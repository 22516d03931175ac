// In a transposed convolution, the output pixels that lie a stride apart all use the same few taps.
// Each such phase is an ordinary convolution of the input, so no multiplication is spent on the
// zeros in between. Adjacent phases with equally many taps read the same windows, and are merged
// into one convolution with more filters.
#pragma once

#include <algorithm>
#include <numeric>
#include <tenon/compute/conv/convolution.hpp>
#include <tenon/compute/movement/copy_pieces.hpp>
#include <tenon/ops/conv/conv_window.hpp>
#include <vector>

namespace tenon::ops::inline TENON_ABI::detail {

struct TransposedFilters {
  TransposedFilters(const NodeView& node, const Shape& w) {
    const compute::FilterShape swapped = filter_shape(node, w);
    filters = {checked_multiply(w[1], swapped.groups), swapped.group_filters(), swapped.taps,
               swapped.groups};
    const Shape kernel = kernel_of(node, w);
    if (kernel.rank() > compute::Window::max_axes || filters.taps == 0)
      fail("expected a kernel of 1 to 3 dimensions that are not empty, found ", kernel);
    const Shape strides = SlidingWindow::list(node, "strides", kernel.rank(), 1);
    const Shape dilations = SlidingWindow::list(node, "dilations", kernel.rank(), 1);
    for (Index i = 0; i < kernel.rank(); ++i) {
      window.axes.end()[i - kernel.rank()] = {
          .kernel = kernel[i], .stride = strides[i], .dilation = dilations[i]};
    }
  }

  compute::FilterShape filters;
  compute::Window window;  // with no sizes or padding
};

// The filters of a transposed convolution, split into phases.
class ConvPhases : public TransposedFilters {
 public:
  // The `count` taps `first`, `first + period`, ... of one axis. Each further one of the `phases`
  // starts one tap later.
  struct Taps {
    Index first = 0;
    Index period = 1;
    Index count = 1;
    Index phases = 1;
  };

  struct Phase {
    std::array<Taps, compute::Window::max_axes> axes;
    compute::FilterShape filters;
    Index offset;  // among the packed bytes
  };

  ConvPhases(const NodeView& node, const Shape& w) : TransposedFilters{node, w} {
    Index count = 1;
    for (const compute::WindowAxis& axis : window.axes)
      count *= std::min(axis.kernel, axis.stride / std::gcd(axis.stride, axis.dilation));
    if (w.count() == 0) return;
    check_memory(count, phase_bytes);
    add_phases({{}, filters, 0}, 0);
  }

  // `spare` has room for all the weights.
  void pack(const compute::Gemm& gemm, const float* w, float* spare, std::byte* packed) const {
    const Index height = window.height().kernel;
    const Index width = window.width().kernel;
    const Index group_filters = filters.group_filters();
    for (const Phase& phase : phases) {
      // The taps go in reverse.
      const auto& [z, y, x] = phase.axes;
      const auto last = [](const Taps& taps) {
        return taps.first + (taps.count - 1) * taps.period;
      };
      StridedView view{
          {filters.group_channels * group_filters * filters.taps, filters.taps,
           group_filters * filters.taps, -z.period * height * width, -y.period * width, -x.period},
          (last(z) * height + last(y)) * width + last(x)};
      const Shape shape{filters.groups, group_filters, filters.group_channels,
                        z.count,        y.count,       x.count};
      const Index first = view.first;
      for (Index i = 0; i < z.phases * y.phases * x.phases; ++i) {
        view.first = first + (i / x.phases / y.phases * height + i / x.phases % y.phases) * width +
                     i % x.phases;
        compute::StridedCopy{type_of<float>, shape, view}({}, w, spare + i * shape.count());
      }
      compute::pack_filters({}, gemm, phase.filters, spare, packed + phase.offset);
    }
  }

  std::vector<Phase> phases;
  Index packed_bytes = 0;

 private:
  // The memory that a phase takes, with its step in a plan.
  static constexpr Index phase_bytes =
      sizeof(Phase) + sizeof(compute::Convolution) + sizeof(compute::StridedCopy);

  void add_phases(Phase phase, Index number) {
    if (number == compute::Window::max_axes) {
      phase.filters.taps = phase.axes[0].count * phase.axes[1].count * phase.axes[2].count;
      for (const Taps& taps : phase.axes) phase.filters.filters *= taps.phases;
      phase.offset = packed_bytes;
      packed_bytes =
          checked_add(packed_bytes,
                      round_up(compute::most_packed_filter_bytes(phase.filters), buffer_alignment));
      return phases.push_back(phase);
    }
    const compute::WindowAxis& axis = window.axes[number];
    const Index period = axis.stride / std::gcd(axis.stride, axis.dilation);
    const Index end = std::min(period, axis.kernel);
    for (Index first = 0, phases = 1; first < end; first += phases) {
      // The first phases have a tap more than the others.
      if (axis.dilation == 1 && filters.groups == 1)
        phases = (first < axis.kernel % period ? axis.kernel % period : end) - first;
      phase.axes[number] = {first, end, divide_up(axis.kernel - first, period), phases};
      add_phases(phase, number + 1);
    }
  }
};

// One `Phase` of a given output: its convolution, and where the results go.
class PhaseStep {
 public:
  PhaseStep(const compute::Window& whole, const ConvPhases::Phase& phase) {
    for (Index i = 0; i < compute::Window::max_axes; ++i) {
      const compute::WindowAxis& axis = whole.axes[i];
      const ConvPhases::Taps& taps = phase.axes[i];
      const Index dilation = axis.dilation / std::gcd(axis.stride, axis.dilation);
      const Index reach = (taps.count - 1) * dilation;
      // Position q of the first phase is position q * stride + start of the output.
      const Index start = taps.first * axis.dilation - axis.pad_begin;
      const auto first_at = [&](Index position) {
        return divide_up(std::max<Index>(position - start, 0), axis.stride);
      };
      const Index begin = first_at(1 - taps.phases);
      const Index end = std::min(first_at(axis.output), axis.input + reach);
      Index kept = 0;
      for (Index p = 0; p < taps.phases; ++p)
        kept += std::max<Index>(std::min(first_at(axis.output - p), end) - first_at(-p), 0);
      pixels *= kept;
      if (kept == 0) return;
      const Index first = std::min(begin, reach);
      window.axes[i] = {axis.input,
                        end - first,
                        taps.count,
                        1,
                        dilation,
                        reach - first,
                        std::max<Index>(end - axis.input, 0)};
      axes_[i] = {first * axis.stride + start, axis.stride, taps.phases, axis.output};
    }
  }

  // The convolution's pixels are [phase in z][phase in y][phase in x][filter].
  void scatter(const Threads& threads, Index batch, Index filters, const float* from,
               float* to) const {
    const Axis& z = axes_[0];
    const Axis& y = axes_[1];
    const Axis& x = axes_[2];
    const Index length = window.width().output;
    const Index pixel = z.phases * y.phases * x.phases * filters;
    threads.for_ranges(batch * window.output_lines(), length * pixel, [&](Index begin, Index end) {
      for (Index line = begin; line < end; ++line) {
        const Index plane = line / window.height().output;
        for (Index phase = 0; phase < z.phases * y.phases; ++phase) {
          const Index depth = z.target(plane % window.depth().output) + phase / y.phases;
          const Index height = y.target(line % window.height().output) + phase % y.phases;
          if (depth < 0 || depth >= z.output || height < 0 || height >= y.output) continue;
          const Index target =
              (plane / window.depth().output * z.output + depth) * y.output + height;
          scatter_line(from + line * length * pixel + phase * x.phases * filters, pixel, filters,
                       to + target * x.output * filters);
        }
      }
    });
  }

  compute::Window window;
  Index pixels = 1;  // the output pixels that it writes, per image

 private:
  struct Axis {
    Index start;
    Index stride;
    Index phases;
    Index output;

    Index target(Index position) const { return start + position * stride; }
  };

  void scatter_line(const float* from, Index pitch, Index filters, float* to) const {
    const Axis& x = axes_[2];
    constexpr Index bytes = sizeof(float);
    // Only the ends of the line can be cropped.
    const auto is_cropped = [&](Index q) {
      return x.target(q) < 0 || x.target(q) + x.phases > x.output;
    };
    const auto copy_cropped = [&](Index q) {
      const Index low = std::max<Index>(x.target(q), 0);
      const Index high = std::min(x.target(q) + x.phases, x.output);
      if (high > low)
        std::copy_n(from + q * pitch + (low - x.target(q)) * filters, (high - low) * filters,
                    to + low * filters);
    };
    Index begin = 0;
    Index end = window.width().output;
    while (begin < end && is_cropped(begin)) copy_cropped(begin++);
    while (begin < end && is_cropped(end - 1)) copy_cropped(--end);
    if (begin < end)
      compute::copy_pieces(from + begin * pitch, pitch * bytes, to + x.target(begin) * filters,
                           std::min(x.stride, x.output) * filters * bytes, end - begin,
                           x.phases * filters * bytes);
  }

  std::array<Axis, compute::Window::max_axes> axes_{};
};

}  // namespace tenon::ops::inline TENON_ABI::detail
