// Expressions of `a` that several kernels use.
#pragma once

#include <tenon/device/map.hpp>

namespace tenon::device::detail {

inline constexpr Expression gelu = "0.5f * a * (1.0f + erf(a * 0.70710678f))";
inline constexpr Expression gelu_by_tanh =
    "0.5f * a * (1.0f + tanh(0.79788456f * (a + 0.044715f * a * a * a)))";
inline constexpr Expression hard_swish = "a * clamp(a / 6.0f + 0.5f, 0.0f, 1.0f)";
inline constexpr Expression silu = "a / (1.0f + exp(-a))";

}  // namespace tenon::device::detail
