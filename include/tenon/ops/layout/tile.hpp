#pragma once

#include <tenon/ops/layout/remap.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Tile {
  static constexpr auto schema =
      tenon::schema("Tile", opsets(6, newest_opset), input("input", "T"),
                    input<Index>("repeats", Arg::decides_shape), output("output", "T"),
                    constraint("T", addressable_types), Trait::moves);

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_rank_as_input(node);
    Shape y = node.shape(0);
    const Ints repeats = node.ints(1);
    if (std::ssize(repeats) != y.rank() ||
        std::any_of(repeats.begin(), repeats.end(), [](Index n) { return n < 0; }))
      fail("repeats must be ", y.rank(), " counts, found ", repeats);
    for (Index axis = 0; axis < y.rank(); ++axis)
      y[axis] = checked_multiply(y[axis], repeats[axis]);
    node.set_output(0, y);
  }

  static Workload workload() { return {{Shape{64, 128}, Workload::list({2, 4})}}; }

  struct Kernel {
    static detail::Remap plan(PlanContext& node) {
      const Shape& x = node.shape(0);
      return {x, node.output_shape(0),
              [&](Index axis, Index position) { return position % x[axis]; }};
    }

    static void run(RunContext& context, const detail::Remap& remap, In<Any> x,
                    In<Index> /*repeats*/, Out<Any> y) {
      remap(context.threads(), x, nullptr, y);
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
