// One product computes what each input pixel contributes through each tap. Each output then gathers
// its terms.
#pragma once

#include <tenon/ops/conv/conv_transpose.hpp>
#include <tenon/providers/kernels/conv.hpp>

namespace tenon::device::detail::inline TENON_MODE {

inline constexpr std::string_view overlap_source = R"(
// The input position from which a tap reaches an output position, or -1.
int origin(const Axis axis, int position, int tap) {
  const int distance = position + axis.pad_begin - tap * axis.dilation;
  return distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.input ? distance / axis.stride : -1;
}

kernel void overlap(IN(float, terms), IN(float, bias), OUT(float, y), Window w, Walk outputs, int count, int filters) {
  const int item = get_global_id(0);
  if (item >= count) return;
  const int4 at = walk(outputs, item);  // the image, the pixel and the filter
  const int line = at.y / w.x.output, taps = w.z.taps * w.y.taps * w.x.taps;
  float sum = bias ? bias[bias_at + at.z] : 0;
  FOR_EACH_TAP(w, tap) {
    const int deep = origin(w.z, line / w.y.output, tap.z), down = origin(w.y, line % w.y.output, tap.y);
    const int across = origin(w.x, at.y % w.x.output, tap.x);
    if (deep < 0 || down < 0 || across < 0) continue;
    const int pixel = ((at.x * w.z.input + deep) * w.y.input + down) * w.x.input + across;
    sum += terms[terms_at + (pixel * filters + at.z) * taps + (tap.z * w.y.taps + tap.y) * w.x.taps + tap.x];
  }
  y[y_at + item] = sum;
}
)";

template <class Op>
struct ConvTranspose : Like<Op> {
  class Kernel : public device::Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : multiplier_{info}, w_{info} {}

    static Panels panels(const NodeView& node, const Shape& w, const Shape& /*strides*/) {
      const Index groups = ops::detail::filter_shape(node, w).groups;
      const Index columns = w.count(1, w.rank());
      return {.batch = {groups},
              .batch_strides = {w[0] / groups * columns},
              .depth = {w[0] / groups, columns},
              .columns = {columns, 1}};
    }

    Commands plan(PlanContext& node) const {
      Commands commands{node};
      const ops::detail::TransposedFilters weights{node, node.shape(1)};
      const compute::Window window = ops::detail::transposed_window(
          node, Op::is_last ? ops::ImageLayout::channels_last : ops::ImageLayout::channels_first,
          weights.window);
      const Memory x = Op::is_last ? commands.input(0) : commands.scratch(node.shape(0).count());
      if (!Op::is_last) change_layout(commands, node.shape(0), commands.input(0), x, true);

      const Panels layout = w_.panels(node);
      const Index images = node.shape(0)[0];
      const Index filters = weights.filters.filters;
      const Index rows = images * window.input_pixels();
      Product p{.a = x,
                .b = w_.memory(commands),
                .y = commands.scratch(Shape{rows, filters, window.taps()}.count()),
                .rows = rows,
                .depth = layout.depth.size,
                .columns = layout.columns.size,
                .a_step = node.shape(1)[0],
                .y_step = filters * window.taps()};
      p.batch.add(layout.batch[0], {p.depth, layout.matrix_size(), p.columns});
      multiplier_.launch(commands, p);

      Walk outputs;
      outputs.add(images, {1});
      if (!Op::is_last) outputs.add(filters, {0, 0, 1});
      outputs.add(window.output_pixels(), {0, 1});
      if (Op::is_last) outputs.add(filters, {0, 0, 1});
      commands.launch({"overlap", {walk_source, window_source, overlap_source}}, outputs.count(),
                      plain_group, p.y, commands.input(2), commands.output(0),
                      window_argument(window), outputs.argument(), outputs.count(), filters);
      return commands;
    }

   private:
    Multiplier multiplier_;
    PackedInput<Kernel> w_;
  };
};

using TransposedConvolutions =
    OperatorList<ConvTranspose<ops::ConvTranspose>, ConvTranspose<ops::ChannelsLastConvTranspose>>;

}  // namespace tenon::device::detail::inline TENON_MODE
