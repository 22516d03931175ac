// Lists of operators with device kernels.
#pragma once

#include <concepts>
#include <tenon/device/commands.hpp>
#include <tenon/kernel/engine.hpp>

namespace tenon::device {

namespace detail {

template <class... Items>
constexpr bool are_for_a_device(tenon::detail::Flat<Items...> /*list*/) {
  return (std::derived_from<typename Items::Op::Kernel, Kernel> && ...);
}

}  // namespace detail

// Makes the list of device kernels for a provider's `Settings::kernels`. The operators are named as
// for an `Engine`.
template <class... Ops>
KernelTable::Entries kernels() {
  static_assert(detail::are_for_a_device(tenon::detail::Flattened<Ops...>{}),
                "each operator's Kernel must be a plain class that derives from device::Kernel");
  static_assert(tenon::detail::has_no_conflicts(tenon::detail::Flattened<Ops...>{}));
  return tenon::detail::entries<Pinned<>, Ops...>();
}

}  // namespace tenon::device
