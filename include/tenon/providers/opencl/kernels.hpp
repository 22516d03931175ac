// Lists of operators with OpenCL kernels.
#pragma once

#include <tenon/kernel/engine.hpp>
#include <tenon/providers/opencl/commands.hpp>

namespace tenon::opencl {
namespace detail {

template <class... Items>
constexpr bool are_for_opencl(tenon::detail::Flat<Items...> /*list*/) {
  return (std::derived_from<typename Items::Op::Kernel, Kernel> && ...);
}

inline namespace TENON_MODE {
KernelTable::Entries built_in_kernels();
}

}  // namespace detail

// For `Settings::kernels`. The operators are named as for an `Engine`.
template <class... Ops>
KernelTable::Entries kernels() {
  static_assert(detail::are_for_opencl(tenon::detail::Flattened<Ops...>{}),
                "each operator's Kernel must be a plain class that derives from opencl::Kernel");
  static_assert(tenon::detail::has_no_conflicts(tenon::detail::Flattened<Ops...>{}));
  return tenon::detail::entries<Pinned<>, Ops...>();
}

}  // namespace tenon::opencl

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/opencl/kernels.ipp>
#endif
