// A provider of the built-in device kernels, on any back end.
#pragma once

#include <memory>
#include <string>
#include <tenon/device/backend.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::device::detail::inline TENON_MODE {

// The kernels see `config`, and `own_kernels` come before the built-in ones.
std::unique_ptr<Provider> make_kernel_provider(std::string name, const ProviderContext& context,
                                               std::unique_ptr<Backend> backend,
                                               ConfigOptions config,
                                               KernelTable::Entries own_kernels);

}  // namespace tenon::device::detail::inline TENON_MODE

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/kernels/provider.ipp>
#endif
