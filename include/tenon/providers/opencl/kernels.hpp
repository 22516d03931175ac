#pragma once

#include <tenon/device/kernels.hpp>
#include <tenon/providers/opencl/commands.hpp>

namespace tenon::opencl {

using device::kernels;

}  // namespace tenon::opencl
