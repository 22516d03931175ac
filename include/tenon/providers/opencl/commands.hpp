// What an OpenCL kernel is written with.
#pragma once

#include <mutex>
#include <tenon/device/commands.hpp>
#include <tenon/providers/opencl/api.hpp>

namespace tenon::opencl {

using device::Commands;
using device::Fault;
using device::Memory;
using device::Source;
using device::Weights;

// One plain class serves all the operator's types, since OpenCL C is compiled at run time.
struct Kernel : device::Kernel {};

namespace detail {

using device::detail::to_int;

// The type in which a kernel reads and writes such elements.
inline std::string_view c_type(DataType type) {
  switch (type.element) {
    case ElementType::float32: return "float";
    case ElementType::boolean:
    case ElementType::uint8: return "uchar";
    case ElementType::int8: return "char";
    case ElementType::uint16: return "ushort";
    case ElementType::int16: return "short";
    case ElementType::uint32: return "uint";
    case ElementType::int32: return "int";
    case ElementType::uint64: return "ulong";
    case ElementType::int64: return "long";
    default: fail("OpenCL kernels cannot compute in ", type);
  }
}

// A float as OpenCL C spells it exactly.
inline std::string c_float(float value) {
  return text("as_float(", std::bit_cast<std::uint32_t>(value), "U)");
}

}  // namespace detail

}  // namespace tenon::opencl
