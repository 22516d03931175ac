// How fast one core of this machine can copy, measured on first use.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <tenon/core/buffer.hpp>
#include <tenon/core/function_ref.hpp>

namespace tenon::testing::detail {

// The highest rate, in billions a second, among short trials. `work` returns how much it did.
inline double best_rate(FunctionRef<double()> work) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const Clock::time_point start = Clock::now();
    const double amount = work();
    best = std::max(
        best, amount / std::chrono::duration<double, std::nano>{Clock::now() - start}.count());
  }
  return best;
}

// The best rate, in GB/s read plus written, of a copy that touches `bytes` in all, and so fits the
// same cache as a kernel that does.
inline double peak_gigabytes(Index bytes) {
  static std::map<Index, double> known;
  const Index half = std::max<Index>(bytes / 2, 4096);
  const auto [entry, is_new] = known.try_emplace(half);
  if (!is_new) return entry->second;
  const Buffer from{half};
  const Buffer to{half};
  std::memset(from.data(), 1, half);
  const Index copies = divide_up(Index{8} << 20, half);
  return entry->second = best_rate([&] {
           for (Index i = 0; i < copies; ++i) {
             std::memcpy(to.data(), from.data(), half);
             asm volatile("" : : "r"(to.data()) : "memory");
           }
           return static_cast<double>(2 * half * copies);
         });
}

}  // namespace tenon::testing::detail
