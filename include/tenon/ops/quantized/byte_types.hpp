// Shared by the byte operators and the functions that expand to them. It has no vector code.
#pragma once

#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

inline constexpr TypeSet byte_types = types<std::int8_t, std::uint8_t>;

inline Workload::Input one_number() { return Workload::weights({}); }

}  // namespace tenon::ops::inline TENON_ABI::detail
