#pragma once

#include <tenon/ops/conv/conv.hpp>
#include <tenon/providers/kernels/product.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline void change_layout(Commands& commands, const Shape& whole, const Memory& channels_first,
                          const Memory& channels_last, bool to_last) {
  const Shape shape{whole[0], whole[1], whole.count(2, whole.rank())};
  const Strided first{channels_first, shape.strides()};
  const Strided last{channels_last, {shape[1] * shape[2], 1, shape[1]}};
  copy(commands, shape, to_last ? first : last, to_last ? last : first);
}

// The groups are a batch of products.
class ConvKernel : public Kernel {
 public:
  explicit ConvKernel(const KernelInfo& info) : multiplier_{info, true}, w_{info} {
    const std::optional<Shape> w = info.fixed_shape(1);
    if (w && is_depthwise(ops::detail::filter_shape(info, *w))) info.report_variant("depthwise");
    report_epilogue(info);
  }

  static Panels panels(const NodeView& node, const Shape& w, const Shape& /*strides*/) {
    const compute::FilterShape filters = ops::detail::filter_shape(node, w);
    const Index groups = is_depthwise(filters) ? 1 : filters.groups;
    const Index filter_size = filters.group_channels * filters.taps;
    return {.batch = {groups},
            .batch_strides = {filters.filters / groups * filter_size},
            .taps = {filters.taps, 1},
            .depth = {filters.group_channels, filters.taps},
            .columns = {filters.filters / groups, filter_size}};
  }

 protected:
  // From and to channels-last images.
  Product product(Commands& commands, const ops::SlidingWindow& sliding, const Memory& x,
                  const Memory& y) const {
    const PlanContext& node = commands.node();
    const Panels layout = w_.panels(node);
    Product p{.a = x,
              .b = w_.memory(commands),
              .y = y,
              .rows = sliding.batch * sliding.window.output_pixels(),
              .depth = layout.depth.size,
              .columns = layout.columns.size,
              .a_step = sliding.channels,
              .y_step = node.shape(1)[0],
              .is_depthwise = is_depthwise(ops::detail::filter_shape(node, node.shape(1)))};
    p.batch.add(layout.batch[0], {p.depth, layout.matrix_size(), p.columns, p.columns});
    const auto is_pointwise = [](const compute::WindowAxis& axis) {
      return axis.kernel == 1 && axis.stride == 1 && axis.padded() == axis.input;
    };
    const auto& axes = sliding.window.axes;
    if (p.is_depthwise || !std::all_of(axes.begin(), axes.end(), is_pointwise))
      p.window = sliding.window;
    return p;
  }

  Multiplier multiplier_;

 private:
  static bool is_depthwise(const compute::FilterShape& filters) {
    return filters.group_channels == 1 && filters.filters == filters.groups;
  }

  PackedInput<ConvKernel> w_;
};

struct FusedConv : Like<ops::FusedConv> {
  struct Kernel : ConvKernel {
    using ConvKernel::ConvKernel;

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::SlidingWindow sliding = ops::conv_window(node, layout);
      multiplier_.launch_fused(commands,
                               product(commands, sliding, commands.input(0), commands.output(0)),
                               sliding.output_shape(node.shape(1)[0]));
      return commands;
    }
  };
};

// The passes leave this one only where the weights are not constant.
struct Conv : Like<ops::Conv> {
  struct Kernel : ConvKernel {
    using ConvKernel::ConvKernel;

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const Memory x = commands.scratch(node.shape(0).count());
      const Memory y = commands.scratch(node.output_shape(0).count());
      change_layout(commands, node.shape(0), commands.input(0), x, true);
      Product p = product(commands, ops::conv_window(node, layout), x, y);
      p.bias = commands.input(2);
      multiplier_.launch(commands, p);
      change_layout(commands, node.output_shape(0), commands.output(0), y, false);
      return commands;
    }
  };
};

using Convolutions = OperatorList<Conv, FusedConv>;

}  // namespace tenon::device::detail::inline TENON_MODE
