// Before opset 7 the second input is broadcast only on request, and may be aligned at any axis.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Appends axes of size one to B, so that its first axis lines up with A's `axis`.
inline FunctionBuilder::Value aligned_at(FunctionBuilder& f, Index axis) {
  const auto rank = [&](Index input) { return f.dims(f.dims(f.input(input))); };
  const auto missing =
      f("Max", {f("Sub", {f("Sub", {rank(0), rank(1)}), f.ints({axis})}), f.ints({0})});
  return f.reshape(f.input(1), f.join({f.dims(f.input(1)), f("Expand", {f.ints({1}), missing})}));
}

template <class Op>
struct LegacyBinary {
  static consteval auto schema_for(std::string_view name, int since = 6) {
    return schema(name, opsets(since, 6), input("A", "T"), input("B", "T"), output("C", "T"),
                  constraint("T", numeric_types), attribute<Index>("axis"),
                  attribute<bool>("broadcast"));
  }

  static void expand(FunctionBuilder& f) {
    const bool is_aligned = f.attribute("broadcast", false) && f.has_attribute("axis");
    f.output(0,
             f(Op::schema.view().name,
               {f.input(0), is_aligned ? aligned_at(f, f.attribute<Index>("axis")) : f.input(1)}));
  }
};

}  // namespace detail

struct LegacyAdd : detail::LegacyBinary<LegacyAdd> {
  static constexpr auto schema = schema_for("Add");
};

struct LegacySub : detail::LegacyBinary<LegacySub> {
  static constexpr auto schema = schema_for("Sub");
};

struct LegacyMul : detail::LegacyBinary<LegacyMul> {
  static constexpr auto schema = schema_for("Mul");
};

struct LegacyDiv : detail::LegacyBinary<LegacyDiv> {
  static constexpr auto schema = schema_for("Div");
};

struct LegacyPow : detail::LegacyBinary<LegacyPow> {
  static constexpr auto schema = schema_for("Pow", 1);
  static constexpr auto built_for = kernel_types(native_float_types);
};

// There is one slope, or one for each channel.
struct LegacyPRelu {
  static constexpr auto schema =
      tenon::schema("PRelu", opsets(6, 6), input("X", "T"), input("slope", "T"), output("Y", "T"),
                    constraint("T", float_types));

  static void expand(FunctionBuilder& f) {
    f.output(0, f("PRelu", {f.input(0), detail::aligned_at(f, 1)}));
  }
};

}  // namespace tenon::ops::inline TENON_ABI
