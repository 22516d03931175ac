// Convolutions in float64. They are rare, so these are plain loops.
#pragma once

#include <tenon/ops/conv/conv.hpp>
#include <tenon/ops/conv/conv_transpose.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// A transposed convolution connects the same pixels as an ordinary one, with X and Y swapped.
template <class Op, bool Transposed>
struct DoubleConvolution {
  static constexpr auto schema = Op::schema;
  static constexpr auto shape = Op::shape;
  static constexpr auto built_for = kernel_types(types<double>);

  static Workload workload() { return {{Shape{1, 16, 16, 16}, Workload::weights({16, 16, 3, 3})}}; }

  struct Plan {
    compute::Window window;  // from the larger image to the smaller
    Index groups;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      const auto groups = node.attribute<Index>("group", 1);
      if (!Transposed) return {conv_window(node, ImageLayout::channels_first).window, groups};
      compute::Window window = transposed_window(node, ImageLayout::channels_first,
                                                 ConvPhases{node, node.shape(1)}.window);
      for (compute::WindowAxis& axis : window.axes) std::swap(axis.input, axis.output);
      return {window, groups};
    }

    static void run(RunContext& context, const Plan& plan, In<T> x, In<T> w, OptionalIn<T> bias,
                    Out<T> y) {
      const Index filters = y.shape()[1];
      const Index group_filters = filters / plan.groups;
      const Index channels = x.shape()[1] / plan.groups;
      const Index x_area = x.shape().count(2, x.shape().rank());
      const Index y_area = y.shape().count(2, y.shape().rank());
      context.threads().for_each(y.size() / y_area, [&](Index plane, int /*lane*/) {
        const Index filter = plane % filters;
        T* to = y.data() + plane * y_area;
        std::fill_n(to, y_area, bias ? (*bias)[filter] : 0);
        for (Index c = 0; c < channels && x_area > 0; ++c) {
          const Index pair = Transposed ? (filter / group_filters * channels + c) * group_filters +
                                              filter % group_filters
                                        : filter * channels + c;
          add_channel(plan.window, x.data() + (plane / group_filters * channels + c) * x_area,
                      w.data() + pair * plan.window.taps(), to);
        }
      });
    }

    static void add_channel(const compute::Window& window, const T* x, const T* weights, T* y) {
      const compute::WindowAxis& width = window.width();
      for (Index line = 0; line < window.output_lines(); ++line) {
        compute::WindowLine{window, line}.for_each_input_line(
            [&](Index first_pixel, Index first_tap) {
              for (Index i = 0; i < width.output; ++i) {
                if (i % 64 == 0) throw_if_cancelled();
                const Index small = line * width.output + i;
                const compute::IndexRange taps = width.taps(i);
                for (Index tap = taps.begin; tap < taps.end; ++tap) {
                  const Index large = first_pixel + width.source(i, tap);
                  y[Transposed ? large : small] +=
                      x[Transposed ? small : large] * weights[first_tap + tap];
                }
              }
            });
      }
    }
  };
};

}  // namespace detail

struct DoubleConv : detail::DoubleConvolution<Conv, false> {};
struct DoubleConvTranspose : detail::DoubleConvolution<ConvTranspose, true> {};

}  // namespace tenon::ops::inline TENON_ABI
