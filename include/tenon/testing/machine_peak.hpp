// What one core of this machine can do at best, measured on first use.
#pragma once

#include <map>
#include <tenon/compute/simd/peak.hpp>
#include <tenon/testing/copy_peak.hpp>

namespace tenon::testing::detail::inline TENON_ABI {

inline double peak_gflops(Isa isa) {
  static std::map<Isa, double> known;
  const auto [entry, is_new] = known.try_emplace(isa);
  if (is_new)
    entry->second =
        best_rate([&] { return compute::detail::run_multiply_adds(select_cpu(isa), 200'000); });
  return entry->second;
}

}  // namespace tenon::testing::detail::inline TENON_ABI
