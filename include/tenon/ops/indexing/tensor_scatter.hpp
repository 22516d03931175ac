#pragma once

#include <tenon/ops/common/axis_layout.hpp>

namespace tenon::ops::inline TENON_ABI {

struct TensorScatter {
  static constexpr auto schema = tenon::schema(
      "TensorScatter", opsets(24, newest_opset), input("past_cache", "T", Arg::reusable),
      input("update", "T"), input<Index>("write_indices", Arg::optional),
      output("present_cache", "T"), constraint("T", tensor_types), attribute<Index>("axis"),
      attribute<std::string_view>("mode"), Trait::widens);
  static constexpr auto built_for = kernel_types(addressable_types);

  static void shape(ShapeContext& node) {
    Shape update = node.shape(0);
    const Index axis = checked_axis(node.attribute<Index>("axis", -2), update.rank());
    if (axis == 0) fail("attribute 'axis' must not be the batch's");
    expect_rank("update", node.shape(1), update.rank());
    update[axis] = std::min(update[axis], node.shape(1)[axis]);
    expect_shape("update", node.shape(1), update);
    if (node.has_input(2)) expect_shape("write_indices", node.shape(2), {update[0]});
    same_shape_as_input(node);
  }

  static Workload workload() { return {{Shape{1, 8, 128, 64}, Shape{1, 8, 1, 64}, Shape{1}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : wraps_{info.choice("mode", {"linear", "circular"}) == 1} {}

    static detail::AxisLayout plan(PlanContext& node) {
      return {node.shape(0), node.attribute<Index>("axis", -2)};
    }

    void run(RunContext& /*context*/, const detail::AxisLayout& cache, In<Any> past, In<Any> update,
             OptionalIn<Index> starts, Out<Any> present) const {
      const Index steps = update.shape()[cache.axis];
      copy_elements(past.type(), past.data(), present.data(), past.size());
      for (Index slab = 0; slab < cache.outer; ++slab) {
        const Index start = starts ? (*starts)[slab / (cache.outer / starts->size())] : 0;
        if (!wraps_ && (start < 0 || start > cache.length - steps))
          fail("write_indices must be from 0 to ", cache.length - steps, ", found ", start);
        for (Index step = 0; step < steps; ++step) {
          const Index place = (start % cache.length + cache.length + step) % cache.length;
          copy_elements(past.type(), update.at((slab * steps + step) * cache.inner),
                        present.at((slab * cache.length + place) * cache.inner), cache.inner);
        }
      }
    }

   private:
    bool wraps_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
