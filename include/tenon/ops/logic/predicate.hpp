// What the comparisons and the boolean operators share.
#pragma once

#include <functional>
#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto predicate_schema(std::string_view name, OpsetRange opsets, TypeSet types,
                                const Parts&... parts) {
  return schema(name, opsets, input("A", "T"), input("B", "T"), output<bool>("C"),
                constraint("T", types), Trait::elementwise, parts...);
}

// Each of the usual types and steps has a loop of its own, which can be vectorised.
template <class Function, class T>
void test_row(const T* a, Index a_step, const T* b, Index b_step, bool* c, Index count) {
  if constexpr (types<bool, float, std::int32_t, Index>.contains(type_of<T>)) {
    const auto* x = compute::as_numbers(a);
    const auto* y = compute::as_numbers(b);
    auto* z = reinterpret_cast<std::uint8_t*>(c);
    if (a_step == 1 && b_step == 1)
      return compute::for_each_independent(count, [=](Index i) { z[i] = Function{}(x[i], y[i]); });
    if (a_step == 1)
      return compute::for_each_independent(
          count, [=, one = *y](Index i) { z[i] = Function{}(x[i], one); });
    if (b_step == 1)
      return compute::for_each_independent(
          count, [=, one = *x](Index i) { z[i] = Function{}(one, y[i]); });
  }
  zip_scalars<Function>(a, a_step, b, b_step, c, count);
}

// y = test(x)
template <class T, class Test>
void test_each(const Threads& threads, In<T> x, Out<bool> y, Test test) {
  threads.for_ranges(x.size(), 1, [&](Index begin, Index end) {
    compute::for_each_independent(end - begin, [test, from = compute::as_numbers(x.data()) + begin,
                                                to = reinterpret_cast<std::uint8_t*>(y.data()) +
                                                     begin](Index i) { to[i] = test(from[i]); });
  });
}

template <class Function>
struct Predicate {
  static constexpr auto shape = broadcast_inputs;

  template <class T>
  struct Kernel : Broadcasting {
    void run(RunContext& context, const compute::StridedWalk& walk, In<T> a, In<T> b,
             Out<bool> c) const {
      compute::zip(context.threads(), walk, test_row<Function, T>, a.data(), b.data(), c.data());
    }
  };
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
