#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr std::string_view microsoft_domain = "com.microsoft";

template <class... Parts>
consteval auto ms_schema(std::string_view name, const Parts&... parts) {
  return schema(name, opsets(1, 1), domain(microsoft_domain), constraint("T", float_types),
                parts...);
}

inline void refuse_attribute(const NodeView& node, std::string_view name) {
  if (node.attribute<Index>(name) != 0)
    fail("attribute ", Quoted{name}, " is supported only as 0, found ",
         node.attribute<Index>(name));
}

}  // namespace tenon::ops::inline TENON_ABI::detail
