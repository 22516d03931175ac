#pragma once

#include <tenon/kernel/kernel_table.hpp>

#include "commands.hpp"

namespace tenon::cli {

// The engine that this program was built with.
struct Host {
  KernelTable kernels;
  std::vector<detail::OperatorSource> sources{};
};

}  // namespace tenon::cli
