#pragma once

#include <tenon/ops/logic/predicate.hpp>

namespace tenon::ops::inline TENON_ABI {

struct And : detail::Predicate<std::bit_and<>> {
  static constexpr auto schema =
      detail::predicate_schema("And", opsets(7, newest_opset), types<bool>, Trait::commutative);
};

struct Or : detail::Predicate<std::bit_or<>> {
  static constexpr auto schema =
      detail::predicate_schema("Or", opsets(7, newest_opset), types<bool>, Trait::commutative);
};

struct Xor : detail::Predicate<std::bit_xor<>> {
  static constexpr auto schema =
      detail::predicate_schema("Xor", opsets(7, newest_opset), types<bool>);
};

struct Not {
  static constexpr auto schema = unary_schema("Not", opsets(1, newest_opset), types<bool>);
  static constexpr auto shape = same_shape_as_input;

  template <class T>
  struct Kernel {
    void run(RunContext& context, In<T> x, Out<T> y) const {
      detail::test_each(context.threads(), x, y, [](std::uint8_t value) { return value == 0; });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
