#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// `axis` has the same meaning as in Softmax.
template <bool Flattens>
struct HardmaxOperator {
  static constexpr auto schema =
      tenon::schema("Hardmax", Flattens ? opsets(1, 12) : opsets(13, newest_opset),
                    input("input", "T"), output("output", "T"), constraint("T", float_types),
                    attribute<Index>("axis"), Trait::discontinuous);

  static void expand(FunctionBuilder& f) {
    const auto given = f.attribute<Index>("axis", Flattens ? 1 : -1);
    const auto x = Flattens ? f("Flatten", {f.input(0)}, "axis", given) : f.input(0);
    const Index axis = Flattens ? 1 : given;
    // Padding with minus infinity, which ArgMax never prefers, lets the axis be empty.
    const auto padded = f("Pad", {x, f.ints({0, 1}), f.number(-HUGE_VAL, x), f.ints({axis})});
    const auto first = f("ArgMax", {padded}, {{"axis", axis}, {"keepdims", 0}});
    const auto y =
        f("OneHot",
          {first, f("Gather", {f.dims(x), f.ints({axis})}), f.cast(f.ints({0, 1}), f.type(x))},
          "axis", axis);
    f.output(0, Flattens ? f.reshape(y, f.dims(f.input(0))) : y);
  }
};

}  // namespace detail

struct Hardmax1 : detail::HardmaxOperator<true> {};
struct Hardmax13 : detail::HardmaxOperator<false> {};
using Hardmax = OperatorList<Hardmax1, Hardmax13>;

}  // namespace tenon::ops::inline TENON_ABI
