#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/provider_choice.hpp>

#include "commands.hpp"

namespace tenon::cli {

// The engine that this program was built with.
struct Host {
  KernelTable kernels;
  std::vector<detail::OperatorSource> sources{};
  std::vector<ProviderKind> providers{};
  double (*peak_gflops)(Isa) = nullptr;
};

}  // namespace tenon::cli
