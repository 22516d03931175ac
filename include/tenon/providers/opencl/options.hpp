// The OpenCL provider's options.
#pragma once

#include <tenon/providers/kernels/options.hpp>

namespace tenon::opencl {

using Tiles = device::detail::Tiles;

namespace options {

inline constexpr Option<std::string_view> device{
    "device", "auto", "gpu, cpu, accelerator, a number or part of a name; auto prefers a GPU"};

inline constexpr Option<Tiles> tiles = tenon::device::detail::tiles_option;
inline constexpr std::array<const OptionInfo*, 2> all{&device, &tiles};

}  // namespace options
}  // namespace tenon::opencl
