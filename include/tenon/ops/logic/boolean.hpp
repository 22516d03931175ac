#pragma once

#include <tenon/ops/logic/predicate.hpp>

namespace tenon::ops::inline TENON_ABI {

struct And : detail::Predicate<std::logical_and<>> {
  static constexpr auto schema =
      detail::predicate_schema("And", opsets(7, newest_opset), types<bool>, Trait::commutative);
};

struct Or : detail::Predicate<std::logical_or<>> {
  static constexpr auto schema =
      detail::predicate_schema("Or", opsets(7, newest_opset), types<bool>, Trait::commutative);
};

struct Xor : detail::Predicate<std::not_equal_to<>> {
  static constexpr auto schema =
      detail::predicate_schema("Xor", opsets(7, newest_opset), types<bool>);
};

struct Not {
  static constexpr auto schema = unary_schema("Not", opsets(1, newest_opset), types<bool>);
  static constexpr auto shape = same_shape_as_input;

  template <class T>
  struct Kernel {
    void run(RunContext& context, In<T> x, Out<T> y) const {
      map_scalars<std::logical_not<>>(context.threads(), x.data(), y.data(), x.size());
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
