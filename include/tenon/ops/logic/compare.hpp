#pragma once

#include <cmath>
#include <tenon/ops/logic/predicate.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

template <class Function>
struct Ordering : Predicate<Function> {
  static constexpr auto built_for = kernel_types(native_numeric_types);
};

}  // namespace detail

struct Equal : detail::Predicate<std::equal_to<>> {
  static constexpr auto schema =
      detail::predicate_schema("Equal", opsets(7, newest_opset),
                               numeric_types | types<bool, std::string>, Trait::commutative);
  static constexpr auto built_for = kernel_types(native_numeric_types | types<bool, std::string>);
};

struct Greater : detail::Ordering<std::greater<>> {
  static constexpr auto schema =
      detail::predicate_schema("Greater", opsets(7, newest_opset), numeric_types);
};

struct GreaterOrEqual : detail::Ordering<std::greater_equal<>> {
  static constexpr auto schema =
      detail::predicate_schema("GreaterOrEqual", opsets(12, newest_opset), numeric_types);
};

struct Less : detail::Ordering<std::less<>> {
  static constexpr auto schema =
      detail::predicate_schema("Less", opsets(7, newest_opset), numeric_types);
};

struct LessOrEqual : detail::Ordering<std::less_equal<>> {
  static constexpr auto schema =
      detail::predicate_schema("LessOrEqual", opsets(12, newest_opset), numeric_types);
};

struct IsNaN : FloatFunction {
  static constexpr auto schema =
      tenon::schema("IsNaN", opsets(9, newest_opset), input("X", "T"), output<bool>("Y"),
                    constraint("T", float_types | float8_types), Trait::elementwise, Trait::widens);

  template <class T>
  struct Kernel {
    void run(RunContext& context, In<T> x, Out<bool> y) const {
      detail::test_each(context.threads(), x, y, [](T value) { return std::isnan(value); });
    }
  };
};

struct IsInf : FloatFunction {
  static constexpr auto schema =
      tenon::schema("IsInf", opsets(10, newest_opset), input("X", "T"), output<bool>("Y"),
                    constraint("T", float_types | float8_types), attribute<bool>("detect_negative"),
                    attribute<bool>("detect_positive"), Trait::elementwise, Trait::widens);

  template <class T>
  class Kernel {
   public:
    explicit Kernel(const KernelInfo& info)
        : negative_{info.attribute("detect_negative", true)},
          positive_{info.attribute("detect_positive", true)} {}

    void run(RunContext& context, In<T> x, Out<bool> y) const {
      // Nothing equals a NaN.
      const T low = negative_ ? -INFINITY : NAN;
      const T high = positive_ ? INFINITY : NAN;
      detail::test_each(context.threads(), x, y,
                        [=](T value) { return int{value == low} | int{value == high}; });
    }

   private:
    bool negative_;
    bool positive_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
