#pragma once

#include <tenon/core/config_options.hpp>
#include <tenon/core/options.hpp>
#include <tenon/platform/quotas.hpp>

namespace tenon::detail {

// Linux grants more than it has, and then kills the process, so the default must refuse first.
inline Index memory_limit(const ConfigOptions& config) {
  if (const Index limit = config[options::memory_limit].count; limit > 0) return limit;
  static const Index automatic = usable_memory() / 4 * 3;
  return automatic;
}

}  // namespace tenon::detail
