#pragma once

#include <tenon/kernel/kernel_table.hpp>
#include <tenon/runtime/plugin.hpp>

#include "commands.hpp"

namespace tenon::cli {

// The engine that this program was built with, and what plug-ins have added.
struct Host {
  KernelTable kernels;
  std::vector<detail::OperatorSource> sources{};
  std::vector<ProviderKind> providers{};
  double (*peak_gflops)(Isa) = nullptr;
  std::vector<Pass> passes{};
};

}  // namespace tenon::cli
