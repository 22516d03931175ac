#pragma once

#include <tenon/device/map.hpp>
#include <tenon/providers/opencl/commands.hpp>

namespace tenon::opencl {

using device::Like;
using device::Map;
using device::map;

}  // namespace tenon::opencl
