// The windows of a channels-last image, as the rows of a matrix product. They are read in place, so
// there is no im2col buffer, only a padded copy where there is padding.
#pragma once

#include <span>
#include <tenon/compute/conv/window.hpp>
#include <tenon/core/shape.hpp>
#include <tenon/core/threads.hpp>
#include <vector>

namespace tenon::compute::inline TENON_ABI {

// The sizes of a convolution's weights, which arrive as [filters][channels / groups][taps].
struct FilterShape {
  Index filters;
  Index group_channels;
  Index taps;
  Index groups;
  bool may_be_narrow = true;

  Index channels() const { return group_channels * groups; }
  Index group_filters() const { return filters / groups; }

  // Whether a group would leave most of a vector empty, and a vector of filters reads no more than
  // a vector of channels. Depthwise convolution is the usual case.
  bool has_narrow_groups() const {
    const Index width = group_filters();
    return may_be_narrow && groups > 1 && group_channels > 0 &&
           group_channels <= std::min<Index>(width, 4) && width <= 8 && (width & (width - 1)) == 0;
  }
};

// Presents the windows of a batch of channels-last images as the rows of a matrix product.
class WindowRows {
 public:
  WindowRows() = default;

  WindowRows(const FilterShape& shape, const Window& window, Index batch)
      : window_{window}, channels_{shape.channels()}, count_{batch * window.output_pixels()} {
    const auto& [depth, height, width] = window.axes;
    padded_size_ = Shape{batch, depth.padded(), height.padded(), width.padded(), channels_}.count();
    has_padding_ = padded_size_ != batch * window.input_pixels() * channels_;
    const bool whole_lines = takes_whole_lines(shape, width.dilation);
    run_length_ = shape.group_channels * (whole_lines ? width.kernel : 1);
    if (run_length_ == 0) {
      run_offsets_.push_back(0);
    } else {
      check_memory(window.taps() / (whole_lines ? width.kernel : 1), sizeof(Index));
    }
    for (Index z = 0; z < depth.kernel && run_length_ > 0; ++z) {
      for (Index y = 0; y < height.kernel; ++y) {
        const Index line = z * depth.dilation * height.padded() + y * height.dilation;
        for (Index x = 0; x < (whole_lines ? 1 : width.kernel); ++x)
          run_offsets_.push_back((line * width.padded() + x * width.dilation) * channels_);
      }
    }
  }

  // Whether each line of a window is contiguous in memory, and so is a single run.
  static bool takes_whole_lines(const FilterShape& shape, Index width_dilation) {
    return shape.groups == 1 && width_dilation == 1;
  }

  Index count() const { return count_; }
  std::span<const Index> run_offsets() const { return run_offsets_; }
  Index run_length() const { return run_length_; }
  bool has_padding() const { return has_padding_; }
  Index padded_size() const { return padded_size_; }

  template <class T>
  void pad(const Threads& threads, const T* x, T padding, T* padded) const {
    const WindowAxis& depth = window_.depth();
    const WindowAxis& height = window_.height();
    const WindowAxis& width = window_.width();
    const Index length = width.padded() * channels_;
    if (length == 0) return;
    threads.for_ranges(padded_size_ / length, length, [&](Index begin, Index end) {
      for (Index line = begin; line < end; ++line) {
        const Index plane = line / height.padded();
        const Index y = line % height.padded() - height.pad_begin;
        const Index z = plane % depth.padded() - depth.pad_begin;
        T* to = padded + line * length;
        if (y < 0 || y >= height.input || z < 0 || z >= depth.input) {
          std::fill_n(to, length, padding);
          continue;
        }
        const Index source = (plane / depth.padded() * depth.input + z) * height.input + y;
        to = std::fill_n(to, width.pad_begin * channels_, padding);
        to = std::copy_n(x + source * width.input * channels_, width.input * channels_, to);
        std::fill_n(to, width.pad_end * channels_, padding);
      }
    });
  }

  // Where the rows from `first` on start in the padded image.
  template <class T>
  void locate(const T* image, Index first, std::span<const T*> starts) const {
    const auto& [depth, height, width] = window_.axes;
    for (Index i = 0; i < std::ssize(starts);) {
      const Index line = (first + i) / width.output;
      const Index plane = line / height.output;
      const Index z = plane / depth.output * depth.padded() + plane % depth.output * depth.stride;
      const Index y = z * height.padded() + line % height.output * height.stride;
      for (Index x = (first + i) % width.output; x < width.output && i < std::ssize(starts); ++x)
        starts[i++] = image + (y * width.padded() + x * width.stride) * channels_;
    }
  }

 private:
  Window window_;
  Index channels_ = 0;
  Index count_ = 0;
  Index padded_size_ = 0;
  bool has_padding_ = false;
  std::vector<Index> run_offsets_;
  Index run_length_ = 0;
};

}  // namespace tenon::compute::inline TENON_ABI
