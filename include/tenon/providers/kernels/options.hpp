// What the built-in kernels know of their device. A provider puts it among their options.
#pragma once

#include <array>
#include <string_view>
#include <tenon/core/config_options.hpp>

namespace tenon::device::detail {

enum class Tiles : std::uint8_t { automatic, local, registers };

inline constexpr std::array<std::string_view, 3> tiles_names{"auto", "local", "registers"};

inline constexpr Option<Tiles> tiles_option{
    "tiles", Tiles::automatic, tiles_names,
    "Whether work-items share tiles in local memory; auto does where the device has its own"};
inline constexpr Option<int> compute_units_option{
    "compute_units", 1, "How many groups it takes to keep the device busy"};
inline constexpr Option<bool> tensor_cores_option{"tensor_cores", false,
                                                  "Whether the prelude has `multiply_bf16`"};

}  // namespace tenon::device::detail
