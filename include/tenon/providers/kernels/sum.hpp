// Kahan's summation, since a long float sum would drift and a device may have no doubles.
#pragma once

#include <string_view>

namespace tenon::device::detail {

// `lost` starts at zero, and holds what rounding has dropped from `sum`.
inline constexpr std::string_view sum_source = R"(
#define ACCUMULATE(sum, lost, value)                   \
  {                                                    \
    const float term = (value) + lost;                 \
    const float next = sum + term;                     \
    lost = isfinite(next) ? term - (next - sum) : 0;   \
    sum = next;                                        \
  }
)";

}  // namespace tenon::device::detail
