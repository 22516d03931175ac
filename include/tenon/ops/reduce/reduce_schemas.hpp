// Each Reduce operator takes its axes from an attribute up to some opset, and then from an input.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr TypeSet summable_types =
    float_types | index_types | types<std::uint32_t, std::uint64_t>;

template <class Kind, class Body>
struct ReduceByAttribute : Body {
  static constexpr auto schema = tenon::schema(
      Kind::name, opsets(1, Kind::axes_input_since - 1), input("data", "T"), output("reduced", "T"),
      constraint("T", Kind::allowed), attribute<Ints>("axes"), attribute<bool>("keepdims"));
};

template <class Kind, class Body>
struct ReduceByInput : Body {
  static constexpr auto schema =
      tenon::schema(Kind::name, opsets(Kind::axes_input_since, newest_opset), input("data", "T"),
                    input<Index>("axes", Arg::optional | Arg::decides_shape),
                    output("reduced", "T"), constraint("T", Kind::allowed),
                    attribute<bool>("keepdims"), attribute<bool>("noop_with_empty_axes"));
};

}  // namespace tenon::ops::inline TENON_ABI::detail
