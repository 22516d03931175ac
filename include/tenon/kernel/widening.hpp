// A node whose types have no kernel can run in wider ones, between casts.
#pragma once

#include <tenon/kernel/schema.hpp>

namespace tenon::detail {

inline constexpr TypeSet half_float_types = types<Float16, BFloat16>;

// The next type to try, or none.
constexpr DataType wider(DataType type) {
  using enum ElementType;
  if (!type.is_tensor()) return {};
  if ((half_float_types | float8_types | packed_float_types).contains(type)) return float32;
  switch (type.element) {
    case boolean:
    case uint2:
    case uint4: return uint8;
    case int2:
    case int4: return int8;
    case int8: return int16;
    case int16: return int32;
    case uint8: return uint16;
    case uint16: return uint32;
    case int32:
    case uint32: return int64;
    case int64:
    case uint64: return float64;
    default: return {};
  }
}

// The type among `served` in which the operator computes `type`, or none.
constexpr DataType computed_as(DataType type, const TypeSet& served, const Schema& schema) {
  if (!served.contains(type) && !half_float_types.contains(type) && !schema.is(Trait::widens))
    return {};
  while (type.defined() && !served.contains(type)) type = wider(type);
  return type;
}

}  // namespace tenon::detail
