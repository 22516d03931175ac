#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr std::string_view microsoft_domain = "com.microsoft";

template <class... Parts>
consteval auto ms_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, 1), domain(microsoft_domain), constraint("T", float_types),
                parts...);
}

// Refuses an attribute for a feature that tenon lacks, unless it has its default value.
template <class T = Index>
void refuse_attribute(const NodeView& node, std::string_view name, T usual = {}) {
  if (const T found = node.lenient().attribute<T>(name, usual); found != usual)
    fail("attribute ", Quoted{name}, " is supported only as ", usual, ", found ",
         printable(text(found)));
}

template <class Op>
void refuse_inputs(const NodeView& node, std::initializer_list<Index> inputs) {
  for (const Index i : inputs) {
    if (node.has_input(i)) fail("input ", Op::schema.view().inputs[i].name, " is not supported");
  }
}

}  // namespace tenon::ops::inline TENON_ABI::detail
