#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {

struct Where {
  static constexpr auto schema = tenon::schema(
      "Where", opsets(9, newest_opset), input<bool>("condition"), input("X", "T"), input("Y", "T"),
      output("output", "T"), constraint("T", addressable_types), Trait::elementwise, Trait::moves);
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
          if (steps[0] == 1 && steps[1] == 1 && steps[2] == 1)
            return select<T, 1, 1>(chosen, yes, no, to, row.length);
          if (steps[0] == 1 && steps[1] == 1 && steps[2] == 0)
            return select<T, 1, 0>(chosen, yes, no, to, row.length);
          if (steps[0] == 1 && steps[1] == 0 && steps[2] == 1)
            return select<T, 0, 1>(chosen, yes, no, to, row.length);
          for (const T* end = to + row.length; to != end;
               chosen += steps[0], yes += steps[1], no += steps[2]) {
            *to++ = *(*chosen ? yes : no);
          }
        });
      });
    }

   private:
    // With fixed steps and a fixed count, and both sides read, the compiler vectorises the loop.
    template <class T, Index YesStep, Index NoStep>
    static void select(const bool* chosen, const T* yes, const T* no, T* to, Index count) {
      Index done = 0;
      if constexpr (sizeof(T) == 4) {
        const auto* flags = reinterpret_cast<const std::uint8_t*>(chosen);
        for (std::array<std::uint32_t, 16> block; done < count && count >= 16; done += 16) {
          done = std::min(done, count - 16);  // the last block overlaps the one before
          for (Index i = 0; i < 16; ++i) {
            const auto a = std::bit_cast<std::uint32_t>(yes[(done + i) * YesStep]);
            const auto b = std::bit_cast<std::uint32_t>(no[(done + i) * NoStep]);
            block[i] = flags[done + i] != 0 ? a : b;
          }
          std::memcpy(to + done, block.data(), sizeof block);
        }
      }
      for (; done < count; ++done)
        to[done] = chosen[done] ? yes[done * YesStep] : no[done * NoStep];
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
