#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// Writes new steps into a cache of [batch, heads, steps, depth], after each item's own past. The
// cache grows to `total` steps if it is shorter, and its unused steps are zero. An empty past may
// have any shape.
struct UpdateCache {
  static constexpr auto schema = tenon::schema(
      "UpdateCache", opsets(1, 1), domain(internal_domain), input("past", "T", Arg::strided),
      input("update", "T"), input<Index>("starts"), input<Index>("total", Arg::decides_shape),
      output("present", "T"), constraint("T", native_float_types), Trait::appends);

  static void shape(ShapeContext& node) {
    const Shape& update = node.shape(1);
    Shape y = node.shape(0);
    expect_rank("the past", y, 4);
    expect_rank("the new steps", update, 4);
    if (y[2] > 0) expect_shape("the past", y, {update[0], update[1], y[2], update[3]});
    y = {update[0], update[1], y[2], update[3]};
    if (node.shape(2).count() != y[0])
      fail("expected a length for each of the ", y[0], " items, found shape ", node.shape(2));
    y[2] = std::max(y[2], node.integer(3));
    node.set_output(0, y);
  }

  static Workload workload() {
    return {
        {Shape{1, 8, 127, 64}, Shape{1, 8, 1, 64}, Workload::list({127}), Workload::list({128})}};
  }

  struct Plan {
    compute::StridedCopy keep;
    Shape strides;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      return {{type_of<T>, node.shape(0), StridedView{node.strides(0)},
               StridedView{node.output_strides(0)}},
              node.output_strides(0)};
    }

    static void run(RunContext& context, const Plan& plan, In<T> past, In<T> update,
                    In<Index> starts, In<Index> /*total*/, Out<T> present) {
      if (past.size() > 0 && past.data() != present.data())
        plan.keep(context.threads(), past.data(), present.data());
      const Shape& dims = present.shape();
      const Index steps = update.shape()[2];
      for (Index slab = 0; slab < dims[0] * dims[1]; ++slab) {
        const Index start = starts[slab / dims[1]];
        if (start < 0 || start > past.shape()[2] || start + steps > dims[2])
          fail("cannot put ", steps, " steps after ", start, " in a cache that holds ",
               past.shape()[2], " and grows to ", dims[2]);
        T* cache =
            present.data() + slab / dims[1] * plan.strides[0] + slab % dims[1] * plan.strides[1];
        for (Index step = start; step < dims[2]; ++step) {
          for (Index i = 0; i < dims[3]; ++i)
            cache[step * plan.strides[2] + i * plan.strides[3]] =
                step < start + steps ? update[(slab * steps + step - start) * dims[3] + i] : 0;
        }
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
