// Reads the attributes that convolution and pooling share.
#pragma once

#include <tenon/compute/conv/window.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// Whether images are [batch, channels, ...] or [batch, ..., channels].
enum class ImageLayout : std::uint8_t { channels_first, channels_last };

// A schema with the attributes `auto_pad`, `dilations`, `pads` and `strides`.
template <class... Parts>
consteval auto window_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return schema(name, opsets, attribute<std::string_view>("auto_pad"), attribute<Ints>("dilations"),
                attribute<Ints>("pads"), attribute<Ints>("strides"), parts...);
}

// The window that a node's attributes slide over its first input, and the output size it gives.
class SlidingWindow {
 public:
  SlidingWindow(const ShapedNode& node, ImageLayout layout, Ints kernel)
      : layout_{layout}, axes_{std::ssize(kernel)} {
    const Shape& x = node.shape(0);
    if (axes_ < 1 || axes_ > compute::Window::max_axes)
      fail("expected a kernel of 1 to 3 dimensions, found ", kernel);
    expect_rank("X", x, axes_ + 2);
    batch = x[0];
    channels = x[layout == ImageLayout::channels_first ? 1 : axes_ + 1];
    const Padding padding = read_padding(node);
    const Shape strides = list(node, "strides", axes_, 1);
    const Shape dilations = list(node, "dilations", axes_, 1);
    const Shape pads = list(node, "pads", 2 * axes_, 0);
    if (Shape{kernel}.count() == 0)
      fail("expected a kernel with no empty dimension, found ", kernel);
    Shape padded{batch, channels};
    for (Index i = 0; i < axes_; ++i) {
      compute::WindowAxis& axis = window.axes[compute::Window::max_axes - axes_ + i];
      axis = {.input = x[i + (layout == ImageLayout::channels_first ? 2 : 1)],
              .kernel = kernel[i],
              .stride = strides[i],
              .dilation = dilations[i]};
      if (padding == Padding::given) {
        axis.pad_begin = pads[i];
        axis.pad_end = pads[axes_ + i];
      }
      fit(axis, padding, node.lenient().attribute("ceil_mode", false));
      padded.push_back(axis.padded());
      // An empty image is all padding, so that no window walks along its other axes.
      if (x.count() == 0) axis.pad_end += std::exchange(axis.input, 0);
    }
    // The routines compute offsets a few pixels beyond the padding, which must not overflow.
    Index room = INT64_MAX / 64;
    for (const Index dim : padded) room /= std::max<Index>(dim, 1);
    if (room == 0) fail("X of shape ", x, " has too many elements once it is padded");
  }

  Shape output_shape(Index output_channels) const {
    Shape shape{batch};
    if (layout_ == ImageLayout::channels_first) shape.push_back(output_channels);
    for (const compute::WindowAxis& axis : std::span{window.axes}.last(axes_))
      shape.push_back(axis.output);
    if (layout_ == ImageLayout::channels_last) shape.push_back(output_channels);
    return shape;
  }

  // Images can be taken one at a time, and channels-last ones in bands of lines too.
  std::optional<Reach> reach(Index axis, std::initializer_list<Index> inputs) const {
    Reach result{.inputs = inputs};
    if (axis == 0) return result;
    if (axis > 1 || layout_ != ImageLayout::channels_last) return {};
    const std::span<const compute::WindowAxis> axes = std::span{window.axes}.last(axes_);
    result.span = (axes[0].kernel - 1) * axes[0].dilation + 1;
    result.stride = axes[0].stride;
    for (const compute::WindowAxis& one : axes) result.pads.push_back(one.pad_begin);
    for (const compute::WindowAxis& one : axes) result.pads.push_back(one.pad_end);
    return result;
  }

  compute::Window window;
  Index batch;
  Index channels;

  enum class Padding : std::uint8_t { given, none, same_upper, same_lower };

  // Some converters write an empty string for NOTSET.
  static Padding read_padding(const NodeView& node) {
    if (node.attribute<std::string_view>("auto_pad").empty()) return Padding::given;
    return static_cast<Padding>(
        node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
  }

  // Reads a list of `size` integers. `least` is both their min and their default.
  static Shape list(const NodeView& node, std::string_view name, Index size, Index least) {
    const auto values = node.attribute<Ints>(name);
    if (values.empty()) return Shape::filled(size, least);
    const auto out_of_range = [&](Index value) { return value < least || value > INT32_MAX; };
    if (std::ssize(values) != size || std::any_of(values.begin(), values.end(), out_of_range)) {
      fail("attribute ", Quoted{name}, " must be ", size, " numbers from ", least, " to ",
           INT32_MAX, ", found ", values);
    }
    return Shape{values};
  }

 private:
  static void fit(compute::WindowAxis& axis, Padding padding, bool rounds_up) {
    const Index span = checked_add(checked_multiply(axis.kernel - 1, axis.dilation), 1);
    if (padding == Padding::same_upper || padding == Padding::same_lower) {
      axis.output = divide_up(axis.input, axis.stride);
      const Index total =
          std::max<Index>(checked_add((axis.output - 1) * axis.stride, span) - axis.input, 0);
      axis.pad_begin = padding == Padding::same_upper ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
      return;
    }
    const Index overhang = rounds_up && padding == Padding::given ? axis.stride - 1 : 0;
    const Index room = checked_add(axis.input, axis.pad_begin + axis.pad_end + overhang) - span;
    if (room < -axis.stride)
      fail("a window of ", span, " does not fit in a padded input of ", axis.padded());
    axis.output = room < 0 ? 0 : room / axis.stride + 1;
    // Rounding up adds no window that starts beyond the input.
    if (overhang > 0 && axis.output > 0 && axis.source(axis.output - 1, 0) >= axis.input)
      --axis.output;
  }

  ImageLayout layout_;
  Index axes_;
};

namespace detail {

// The pixel stride of a channels-last output, which `Arg::strided` lets the planner choose.
inline Index output_pitch(const PlanContext& node) {
  const Shape strides = node.output_strides(0);
  return strides[strides.rank() - 2];
}

}  // namespace detail

// The output shape of a symbolic convolution or pool: the first input's batch, its channels unless
// others are given, and unknown spatial sizes.
inline Shape symbolic_image(const ShapedNode& node, ImageLayout layout, Index rank,
                            std::optional<Index> channels = {}) {
  const Shape x = node.symbolic_shape(0, rank);
  const Index axis = layout == ImageLayout::channels_first ? 1 : rank - 1;
  Shape y = Shape::filled(rank, unknown_dim);
  y[0] = x[0];
  y[axis] = channels.value_or(x[axis]);
  return y;
}

}  // namespace tenon::ops::inline TENON_ABI
