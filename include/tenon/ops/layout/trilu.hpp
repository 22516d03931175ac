#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Trilu {
  static constexpr auto schema =
      tenon::schema("Trilu", opsets(14, newest_opset), input("input", "T", Arg::reusable),
                    input<Index>("k", Arg::optional), output("output", "T"),
                    constraint("T", addressable_types), attribute<bool>("upper"));

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) return same_shape_as_input(node);
    expect_least_rank("input", node.shape(0), 2);
    same_shape_as_input(node);
  }

  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info) : upper_{info.attribute("upper", true)} {}

    void run(RunContext& context, In<Any> x, OptionalIn<Index> k, Out<Any> y) const {
      const Index columns = x.shape().back();
      const Index rows = x.shape()[x.shape().rank() - 2];
      const Index diagonal = std::clamp(k ? k->value() : 0, -rows, columns);
      context.threads().for_ranges(x.size() / columns, columns, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
          const Index cut = std::clamp<Index>(row % rows + diagonal + (upper_ ? 0 : 1), 0, columns);
          const Index kept = row * columns + (upper_ ? cut : 0);
          copy_elements(x.type(), x.at(kept), y.at(kept), upper_ ? columns - cut : cut);
          detail::fill_elements(x.type(), nullptr, y.at(row * columns + (upper_ ? 0 : cut)),
                                upper_ ? cut : columns - cut);
        }
      });
    }

   private:
    bool upper_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
