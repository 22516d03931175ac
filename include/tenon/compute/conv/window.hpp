// The geometry of a window that slides over an image, for convolution and pooling.
#pragma once

#include <algorithm>
#include <array>
#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::compute::inline TENON_ABI {

// The indices in [begin, end).
struct IndexRange {
  Index begin;
  Index end;

  Index size() const { return end - begin; }
};

// A sliding window's sizes along one spatial axis.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_begin = 0;
  Index pad_end = 0;

  Index padded() const { return pad_begin + input + pad_end; }

  // The input position that a tap reads for an output position.
  Index source(Index position, Index tap) const {
    return position * stride + tap * dilation - pad_begin;
  }

  // The taps that read the input itself, or the input and its padding.
  IndexRange taps(Index position) const { return taps_within(position, 0, input); }
  IndexRange padded_taps(Index position) const {
    return taps_within(position, -pad_begin, input + pad_end);
  }

 private:
  IndexRange taps_within(Index position, Index low, Index high) const {
    const Index start = source(position, 0);
    const auto taps_below = [&](Index limit) {
      if (limit <= start) return Index{0};
      return std::min(kernel, dilation == 1 ? limit - start : divide_up(limit - start, dilation));
    };
    return {taps_below(low), taps_below(high)};
  }
};

// A sliding window over up to three axes. Images with fewer have leading axes of size one.
struct Window {
  static constexpr Index max_axes = 3;

  std::array<WindowAxis, max_axes> axes;

  const WindowAxis& depth() const { return axes[0]; }
  const WindowAxis& height() const { return axes[1]; }
  const WindowAxis& width() const { return axes[2]; }

  Index taps() const { return depth().kernel * height().kernel * width().kernel; }
  Index input_pixels() const { return depth().input * height().input * width().input; }
  bool has_padding() const {
    return std::any_of(axes.begin(), axes.end(),
                       [](const WindowAxis& axis) { return axis.padded() != axis.input; });
  }
  Index output_lines() const { return depth().output * height().output; }
  Index output_pixels() const { return output_lines() * width().output; }
};

// One line of output pixels, and the input lines under it. Lines are numbered across the batch.
class WindowLine {
 public:
  WindowLine(const Window& window, Index line)
      : window_{&window},
        z_{line / window.height().output % window.depth().output},
        y_{line % window.height().output},
        z_taps_{window.depth().taps(z_)},
        y_taps_{window.height().taps(y_)} {
    if (input_lines() <= 0) {
      z_taps_ = {};
      return;
    }
    const auto& [depth, height, width] = window.axes;
    const Index plane =
        line / window.output_lines() * depth.input + depth.source(z_, z_taps_.begin);
    first_pixel_ = (plane * height.input + height.source(y_, y_taps_.begin)) * width.input;
    first_tap_ = (z_taps_.begin * height.kernel + y_taps_.begin) * width.kernel;
    line_step_ = std::min(height.dilation, height.input) * width.input;
  }

  // Calls `visit(pixel, tap)` with the first pixel of each input line that is not padding, and the
  // number of the first tap that reads it.
  template <class Visit>
  void for_each_input_line(const Visit& visit) const {
    const auto& [depth, height, width] = window_->axes;
    for (Index z = 0; z < z_taps_.size(); ++z) {
      Index pixel = first_pixel_ + z * depth.dilation * height.input * width.input;
      Index tap = first_tap_ + z * height.kernel * width.kernel;
      for (Index left = y_taps_.size(); left > 0; --left, pixel += line_step_, tap += width.kernel)
        visit(pixel, tap);
    }
  }

  Index input_lines() const { return z_taps_.size() * y_taps_.size(); }
  Index padded_lines() const {
    return window_->depth().padded_taps(z_).size() * window_->height().padded_taps(y_).size();
  }

 private:
  const Window* window_;
  Index z_;
  Index y_;
  IndexRange z_taps_;
  IndexRange y_taps_;
  Index first_pixel_ = 0;
  Index first_tap_ = 0;
  Index line_step_ = 0;
};

}  // namespace tenon::compute::inline TENON_ABI
