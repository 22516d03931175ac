#pragma once

#include <tenon/ops/common/axis_layout.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Compress {
  static constexpr auto schema =
      tenon::schema("Compress", opsets(9, newest_opset), input("input", "T"),
                    input<bool>("condition"), output("output", "T", Arg::late),
                    constraint("T", addressable_types), attribute<Index>("axis"));

  static void shape(ShapeContext& node) { expect_rank("condition", node.shape(1), 1); }

  static Workload workload() { return {{Workload::usual_shape(), Shape{128}}, {{"axis", 0}}}; }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : flattens_{!info.has_attribute("axis")}, axis_{info.attribute<Index>("axis")} {}

    void run(RunContext& /*context*/, In<Any> x, In<bool> condition, LateOut<Any> y) const {
      Shape shape = flattens_ ? Shape{x.size()} : x.shape();
      const detail::AxisLayout layout{shape, axis_};
      const Index tested = std::min(condition.size(), layout.length);
      if (std::find(condition.begin() + tested, condition.end(), true) != condition.end())
        fail("the condition selects beyond the ", layout.length, " elements of the axis");
      shape[layout.axis] = std::count(condition.begin(), condition.end(), true);
      std::byte* to = y.allocate(shape);
      if (layout.outer == 1 && layout.inner == 1 && x.type().is_plain() && x.type().bits() == 32) {
        // Branchless: each element is stored, and the next overwrites it unless it is kept.
        const std::byte* from = x.data();
        const bool* keeps = condition.data();
        for (const std::byte* end = to + 4 * shape[layout.axis]; to != end;
             from += 4, to += *keeps++ ? 4 : 0)
          std::memcpy(to, from, 4);
        return;
      }
      for (Index slab = 0; slab < layout.outer && x.size() > 0; ++slab) {
        for (Index i = 0; i < tested; ++i) {
          if (!condition[i]) continue;
          copy_elements(x.type(), x.at((slab * layout.length + i) * layout.inner), to,
                        layout.inner);
          to += x.type().bytes(layout.inner);
        }
      }
    }

   private:
    bool flattens_;
    Index axis_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
