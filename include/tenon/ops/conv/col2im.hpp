#pragma once

#include <tenon/compute/plain_loop.hpp>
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
  static constexpr auto built_for = kernel_types(native_float_types | types<Index, std::uint64_t>);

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

  // Elements of a channel's columns that go to evenly spaced pixels.
  struct Run {
    Index element;
    Index pixel;
    Index count = 1;
    Index step = 1;
  };

  static std::vector<Run> runs_of(const detail::BlockGrid& grid) {
    const Index places = grid.places.count();
    check_memory(grid.block.count() * places, sizeof(Index));
    std::vector<Run> runs;
    for (Index element = 0; element < grid.block.count() * places; ++element) {
      const Shape point = grid.under(element % places, element / places);
      Index pixel = 0;
      for (Index i = 0; i < point.rank() && pixel >= 0; ++i)
        pixel = point[i] < 0 || point[i] >= grid.image[i] ? -1 : pixel * grid.image[i] + point[i];
      if (pixel < 0) continue;
      Run* last = runs.empty() || runs.back().element + runs.back().count != element ? nullptr
                                                                                     : &runs.back();
      if (last != nullptr && last->count == 1) last->step = pixel - last->pixel;
      if (last != nullptr && pixel == last->pixel + last->count * last->step) {
        ++last->count;
      } else {
        runs.push_back({element, pixel});
      }
    }
    return runs;
  }

  template <class T>
  struct Kernel {
    static std::vector<Run> plan(PlanContext& node) { return runs_of(grid_of(node)); }

    static void run(RunContext& context, const std::vector<Run>& runs, In<T> x, In<Index> /*image*/,
                    In<Index> /*block*/, Out<T> y) {
      const Index area = y.shape().count(2, y.shape().rank());
      const Index length = x.size() / (y.size() / area);
      context.threads().for_ranges(y.size() / area, length, [&](Index begin, Index end) {
        for (Index channel = begin; channel < end; ++channel) {
          T* image = y.data() + channel * area;
          std::fill_n(image, area, T{});
          for (const Run& run : runs) {
            const auto add = [from = &x[channel * length + run.element], to = image + run.pixel](
                                 Index i, Index at) {
              to[at] = (compute::Scalar<T>{to[at]} + from[i]).value;
            };
            if (run.step == 1)
              compute::for_each_independent<4>(run.count, [=](Index i) { add(i, i); });
            for (Index i = 0; i < run.count && run.step != 1; ++i) add(i, i * run.step);
          }
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
