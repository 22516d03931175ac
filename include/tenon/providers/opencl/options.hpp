// The OpenCL provider's options.
#pragma once

#include <tenon/providers/kernels/options.hpp>

namespace tenon::opencl {

// Values of `opencl::options::tiles`: whether products keep their tiles in local memory or in
// registers.
using Tiles = device::detail::Tiles;

namespace options {

inline constexpr Option<std::string_view> device{
    "device", "auto", "gpu, cpu, accelerator, a number or part of a name; auto prefers a GPU"};

inline constexpr Option<Tiles> tiles = tenon::device::detail::tiles_option;
// Every option of the OpenCL provider.
inline constexpr std::array<const OptionInfo*, 2> all{&device, &tiles};

}  // namespace options
}  // namespace tenon::opencl
