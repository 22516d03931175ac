#pragma once

#include <tenon/core/config_options.hpp>
#include <tenon/core/options.hpp>
#include <tenon/platform/quotas.hpp>

namespace tenon::detail {

// `memory.limit_bytes`, or by default three quarters of the usable memory. Linux overcommits memory
// and then kills the process, so tenon must refuse an allocation before that happens.
inline Index memory_limit(const ConfigOptions& config) {
  if (const Index limit = config[options::memory_limit].count; limit > 0) return limit;
  static const Index automatic = usable_memory() / 4 * 3;
  return automatic;
}

}  // namespace tenon::detail
