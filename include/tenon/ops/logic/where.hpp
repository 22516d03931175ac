#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/compute/plain_loop.hpp>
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
        const compute::StridedWalk::Operands operands{condition.data(),
                                                      reinterpret_cast<const T*>(x.data()),
                                                      reinterpret_cast<const T*>(y.data())};
        walk.for_each_stretch(context.threads(), operands,
                              [&](const compute::StridedWalk::Stretch& row) {
                                const bool* chosen = row.input<bool>(0);
                                const T* yes = row.input<T>(1);
                                const T* no = row.input<T>(2);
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
    // With fixed steps, and both sides read, the compiler vectorises the loop.
    template <class T, Index YesStep, Index NoStep>
    static void select(const bool* chosen, const T* yes, const T* no, T* to, Index count) {
      if constexpr (sizeof(T) == 4) {
        // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on an alias
        typedef std::uint32_t Word __attribute__((may_alias));
        compute::for_each_independent(count, [=, flags = compute::as_numbers(chosen)](Index i) {
          const std::uint32_t a = reinterpret_cast<const Word*>(yes)[i * YesStep];
          const std::uint32_t b = reinterpret_cast<const Word*>(no)[i * NoStep];
          reinterpret_cast<Word*>(to)[i] = b ^ ((a ^ b) & (0U - flags[i]));
        });
      } else {
        for (Index i = 0; i < count; ++i) to[i] = chosen[i] ? yes[i * YesStep] : no[i * NoStep];
      }
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
