#pragma once

#include <tenon/ops/conv/block_grid.hpp>
#include <tenon/ops/sampling/blend.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto deform_schema(std::string_view name, OpsetRange opsets, const Parts&... parts) {
  return schema(name, opsets, parts..., input("mask", "T", Arg::optional), output("Y", "T"),
                constraint("T", float_types), attribute<Ints>("dilations"),
                attribute<Index>("group"), attribute<Ints>("kernel_shape"),
                attribute<Index>("offset_group"), attribute<Ints>("pads"),
                attribute<Ints>("strides"));
}

inline Workload deform_workload() {
  return {{Shape{1, 32, 18, 18}, Workload::weights({32, 32, 3, 3}), Shape{1, 18, 16, 16}}};
}

}  // namespace detail

// The im2col matrix of a deformable convolution, as [batch, groups, channels per group * taps,
// output positions].
struct DeformedColumns {
  static constexpr auto schema = detail::deform_schema(
      "DeformedColumns", opsets(1, 1), domain(internal_domain), input("X", "T"),
      input("W", "T", Arg::shape_only), input("offset", "T"));
  static constexpr auto built_for = kernel_types(native_float_types);
  static constexpr auto workload = detail::deform_workload;

  static detail::BlockGrid grid_of(const ShapedNode& node) {
    const Shape& x = node.shape(0);
    expect_least_rank("X", x, 3);
    expect_rank("W", node.shape(1), x.rank());
    return {node, Shape{x.dims(2, x.rank())}, Shape{node.shape(1).dims(2, x.rank())}};
  }

  static void shape(ShapeContext& node) {
    const detail::BlockGrid grid = grid_of(node);
    const Shape& x = node.shape(0);
    const Shape& w = node.shape(1);
    const auto groups = node.attribute<Index>("group", 1);
    const auto offset_groups = node.attribute<Index>("offset_group", 1);
    if (groups < 1 || w[0] % groups != 0 || x[1] != checked_multiply(w[1], groups))
      fail("W of shape ", w, " in ", groups, " groups does not suit the ", x[1], " channels of X");
    if (offset_groups < 1 || x[1] % offset_groups != 0)
      fail("attribute 'offset_group' must divide the ", x[1], " channels, found ", offset_groups);
    if (node.has_attribute("kernel_shape"))
      expect_shape("the kernel of W", grid.block, Shape{node.attribute<Ints>("kernel_shape")});
    Shape each_tap{x[0], checked_multiply(offset_groups, grid.block.count())};
    each_tap.append(grid.places.dims());
    if (node.has_input(3)) expect_shape("mask", node.shape(3), each_tap);
    each_tap[1] = checked_multiply(each_tap[1], grid.image.rank());
    expect_shape("offset", node.shape(2), each_tap);
    node.set_output(0, {x[0], groups, w.count(1, w.rank()), grid.places.count()});
  }

  template <class T>
  struct Kernel {
    static detail::BlockGrid plan(PlanContext& node) { return grid_of(node); }

    static void run(RunContext& context, const detail::BlockGrid& grid, In<T> x, In<T> /*w*/,
                    In<T> offset, OptionalIn<T> mask, Out<T> y) {
      const Index axes = grid.image.rank();
      const Index area = grid.image.count();
      const Index taps = grid.block.count();
      const Index places = grid.places.count();
      const Index channels = x.shape()[1] / (offset.shape()[1] / axes / taps);
      // A row is one tap of one offset group of one image.
      context.threads().for_ranges(
          offset.size() / axes / places, 4 * channels * places, [&](Index begin, Index end) {
            for (Index row = begin; row < end; ++row) {
              for (Index place = 0; place < places; ++place) {
                const Shape point = grid.under(place, row % taps);
                detail::Blend<T> blend;
                for (Index i = 0; i < axes; ++i)
                  blend.extend_linearly(
                      grid.image[i],
                      static_cast<T>(point[i]) + offset[(row * axes + i) * places + place]);
                const T factor = mask ? (*mask)[row * places + place] : 1;
                T* to = y.data() + row % taps * places + place;
                const Index first = row / taps * channels;
                for (Index plane = first; plane < first + channels; ++plane)
                  to[plane * taps * places] = factor * blend(x.data() + plane * area);
              }
            }
          });
    }
  };
};

struct DeformConv {
  static constexpr auto schema =
      detail::deform_schema("DeformConv", opsets(19, newest_opset), input("X", "T"),
                            input("W", "T"), input("offset", "T"), input("B", "T", Arg::optional));
  static constexpr auto workload = detail::deform_workload;

  static void expand(FunctionBuilder& f) {
    const auto w = f.input(1);
    const auto columns =
        f("tenon.DeformedColumns", {f.input(0), w, f.input(2), f.input(4)}, f.attributes());
    const auto groups = f.dims(columns, 1, 2);
    const auto by_group = [&](FunctionBuilder::Value x, FunctionBuilder::Value length) {
      return f.reshape(x, f.join({groups, f("Div", {f.dims(w, 0, 1), groups}), length}));
    };
    auto y = f("MatMul", {by_group(w, f.dims(columns, 2, 3)), columns});
    if (f.has_input(3)) y = f("Add", {y, by_group(f.input(3), f.ints({1}))});
    f.output(0, f.reshape(y, f.join({f.dims(y, 0, 1), f.dims(w, 0, 1), f.dims(f.input(2), 2)})));
  }
};

}  // namespace tenon::ops::inline TENON_ABI
