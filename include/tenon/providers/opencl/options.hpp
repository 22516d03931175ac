// The OpenCL provider's options.
#pragma once

#include <tenon/core/config_options.hpp>

namespace tenon::opencl {

enum class Tiles : std::uint8_t { automatic, local, registers };

namespace detail {
inline constexpr std::array<std::string_view, 3> tiles_names{"auto", "local", "registers"};
}

namespace options {

inline constexpr Option<std::string_view> device{
    "device", "auto", "gpu, cpu, accelerator, a number or part of a name; auto prefers a GPU"};

inline constexpr Option<Tiles> tiles{
    "tiles", Tiles::automatic, detail::tiles_names,
    "Whether work-items share tiles in local memory; auto does where the device has its own"};

inline constexpr std::array<const OptionInfo*, 2> all{&device, &tiles};

}  // namespace options
}  // namespace tenon::opencl
