#pragma once

#include <tenon/compute/strided_copy.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Where {
  static constexpr auto schema = tenon::schema(
      "Where", opsets(9, 27), input<bool>("condition"), input("X", "T"), input("Y", "T"),
      output("output", "T"), constraint("T", addressable_types), Trait::elementwise);
  static constexpr auto shape = broadcast_inputs;

  struct Kernel : Broadcasting {
    static void run(RunContext& context, const compute::StridedWalk& walk, In<bool> condition,
                    In<Any> x, In<Any> y, Out<Any> output) {
      compute::with_element_size(output.type(), [&]<class T>(T*) {
        walk.for_each_row(context.threads(), [&](const compute::StridedWalk::Row& row) {
          const bool* chosen = condition.data() + row.inputs[0];
          const T* yes = reinterpret_cast<const T*>(x.data()) + row.inputs[1];
          const T* no = reinterpret_cast<const T*>(y.data()) + row.inputs[2];
          T* to = reinterpret_cast<T*>(output.data()) + row.output;
          const std::array steps{walk.step(0), walk.step(1), walk.step(2)};
          for (const T* end = to + row.length; to != end;
               chosen += steps[0], yes += steps[1], no += steps[2]) {
            *to++ = *(*chosen ? yes : no);
          }
        });
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
