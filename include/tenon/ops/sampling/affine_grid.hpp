#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

struct AffineGrid {
  static constexpr auto schema =
      tenon::schema("AffineGrid", opsets(20, newest_opset), input("theta", "T"),
                    input<Index>("size", Arg::decides_shape), output("grid", "T"),
                    constraint("T", float_types), attribute<bool>("align_corners"));
  static constexpr auto built_for = kernel_types(native_float_types);

  static void shape(ShapeContext& node) {
    const Shape size{node.ints(1)};
    if (size.rank() != 4 && size.rank() != 5) fail("size must be 4 or 5 numbers, found ", size);
    const Index axes = size.rank() - 2;
    expect_shape("theta", node.shape(0), {size[0], axes, axes + 1});
    Shape grid{size[0]};
    grid.append(size.dims(2, size.rank()));
    grid.push_back(axes);
    node.set_output(0, grid);
  }

  static Workload workload() { return {{Shape{1, 2, 3}, Workload::list({1, 3, 128, 128})}}; }

  template <class T>
  struct Kernel {
    static bool plan(PlanContext& node) { return node.attribute("align_corners", false); }

    static void run(RunContext& /*context*/, bool aligned, In<T> theta, In<Index> /*size*/,
                    Out<T> grid) {
      const Index axes = grid.shape().back();
      for (Index point = 0; point < grid.size() / axes; ++point) {
        std::array<double, 4> base{1, 1, 1, 1};
        Index rest = point;
        for (Index i = 0; i < axes; rest /= grid.shape()[axes - i++]) {
          const auto size = static_cast<double>(grid.shape()[axes - i]);
          const auto twice = static_cast<double>(2 * (rest % grid.shape()[axes - i]));
          base[i] = (aligned ? twice / std::max(size - 1, 1.0) : (twice + 1) / size) - 1;
        }
        for (Index row = 0; row < axes; ++row) {
          double sum = 0;
          for (Index i = 0; i <= axes; ++i)
            sum += theta[(rest * axes + row) * (axes + 1) + i] * base[i];
          grid[point * axes + row] = static_cast<T>(sum);
        }
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
