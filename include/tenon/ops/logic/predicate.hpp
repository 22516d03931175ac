// What the comparisons and the boolean operators share.
#pragma once

#include <functional>
#include <tenon/ops/common/elementwise.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class... Parts>
consteval auto predicate_schema(std::string_view name, OpsetRange opsets, TypeSet types,
                                const Parts&... parts) {
  return schema(name, opsets, input("A", "T"), input("B", "T"), output<bool>("C"),
                constraint("T", types), Trait::elementwise, parts...);
}

template <class Function>
struct Predicate {
  static constexpr auto shape = broadcast_inputs;

  template <class T>
  struct Kernel : Broadcasting {
    void run(RunContext& context, const compute::StridedWalk& walk, In<T> a, In<T> b,
             Out<bool> c) const {
      compute::zip(context.threads(), walk, zip_scalars<Function, T, T, bool>, a.data(), b.data(),
                   c.data());
    }
  };
};

}  // namespace detail

}  // namespace tenon::ops::inline TENON_ABI
