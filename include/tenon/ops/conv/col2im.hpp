#pragma once

#include <tenon/compute/simd/scalar.hpp>
#include <tenon/ops/conv/block_grid.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Col2Im {
  static constexpr auto schema =
      tenon::schema("Col2Im", opsets(18, newest_opset), input("input", "T"),
                    input<Index>("image_shape", Arg::decides_shape),
                    input<Index>("block_shape", Arg::decides_shape), output("output", "T"),
                    constraint("T", numeric_types | types<bool>), attribute<Ints>("dilations"),
                    attribute<Ints>("pads"), attribute<Ints>("strides"), Trait::widens);
  static constexpr auto built_for = kernel_types(native_float_types | types<Index>);

  static detail::BlockGrid grid_of(const ShapedNode& node) {
    return {node, Shape{node.ints(1)}, Shape{node.ints(2)}};
  }

  static void shape(ShapeContext& node) {
    const Shape& x = node.shape(0);
    const detail::BlockGrid grid = grid_of(node);
    expect_rank("input", x, 3);
    Shape y{x[0], x[1] / grid.block.count()};
    expect_shape("input", x, {y[0], y[1] * grid.block.count(), grid.places.count()});
    y.append(grid.image.dims());
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{1, 144, 900}, Workload::list({32, 32}), Workload::list({3, 3})}};
  }

  // For each element of a channel's columns, its pixel, or -1 in the padding.
  static std::vector<Index> pixels(const detail::BlockGrid& grid) {
    const Index count = grid.block.count() * grid.places.count();
    check_memory(count, sizeof(Index));
    std::vector<Index> all;
    all.reserve(count);
    for (Index element = 0; element < grid.block.count(); ++element) {
      for (Index place = 0, places = grid.places.count(); place < places; ++place) {
        const Shape point = grid.under(place, element);
        Index pixel = 0;
        for (Index i = 0; i < point.rank() && pixel >= 0; ++i)
          pixel = point[i] < 0 || point[i] >= grid.image[i] ? -1 : pixel * grid.image[i] + point[i];
        all.push_back(pixel);
      }
    }
    return all;
  }

  template <class T>
  struct Kernel {
    static std::vector<Index> plan(PlanContext& node) { return pixels(grid_of(node)); }

    static void run(RunContext& context, const std::vector<Index>& targets, In<T> x,
                    In<Index> /*image*/, In<Index> /*block*/, Out<T> y) {
      const Index length = std::ssize(targets);
      const Index area = y.shape().count(2, y.shape().rank());
      context.threads().for_ranges(y.size() / area, length, [&](Index begin, Index end) {
        std::fill(y.data() + begin * area, y.data() + end * area, T{});
        for (Index channel = begin; channel < end; ++channel) {
          T* image = y.data() + channel * area;
          for (Index i = 0; i < length; ++i) {
            if (targets[i] >= 0)
              image[targets[i]] =
                  (compute::Scalar<T>{image[targets[i]]} + x[channel * length + i]).value;
          }
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
