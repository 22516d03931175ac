// Spells types and numbers in device code: the part of OpenCL C that docs/providers.md describes,
// which the CUDA back end takes too.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <tenon/device/commands.hpp>

namespace tenon::device::detail {

// The type in which a kernel reads and writes such elements.
inline std::string_view c_type(DataType type) {
  switch (type.element) {
    case ElementType::float32: return "float";
    case ElementType::boolean:
    case ElementType::uint8: return "uchar";
    case ElementType::int8: return "signed char";
    case ElementType::uint16: return "ushort";
    case ElementType::int16: return "short";
    case ElementType::uint32: return "uint";
    case ElementType::int32: return "int";
    case ElementType::uint64: return "ulong";
    case ElementType::int64: return "long";
    default: fail("a device's kernels cannot compute in ", type);
  }
}

// A float as device code spells it exactly.
inline std::string c_float(float value) {
  return text("as_float(", std::bit_cast<std::uint32_t>(value), "U)");
}

}  // namespace tenon::device::detail
