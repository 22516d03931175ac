// The names with which a device kernel is written, in `opencl` too.
#pragma once

#include <tenon/device/commands.hpp>
#include <tenon/providers/opencl/api.hpp>

namespace tenon::opencl {

using device::Commands;
using device::Fault;
using device::Kernel;
using device::Memory;
using device::Source;
using device::Weights;

}  // namespace tenon::opencl
