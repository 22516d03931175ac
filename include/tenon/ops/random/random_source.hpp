#pragma once

#include <atomic>
#include <chrono>
#include <numbers>
#include <tenon/compute/math/vector_math.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Each number is a hash of the seed, the run's number and the element's position. So with a seed, a
// new session repeats the same series of runs, on any number of threads.
class RandomSource {
 public:
  class Run {
   public:
    explicit Run(std::uint64_t key) : key_{key} {}

    // In [0, 1), with `digits` random bits.
    double uniform(Index position, int digits = 53) const {
      const std::uint64_t kept = hash(key_, position) >> 11 & UINT64_MAX << (53 - digits);
      return static_cast<double>(static_cast<Index>(kept)) * 0x1p-53;
    }

    // Two at once, by the Box-Muller transform.
    std::array<double, 2> normals(Index pair) const {
      const double radius = std::sqrt(-2 * std::log(1 - uniform(2 * pair)));
      // A series for a quarter of the angle, doubled twice, is far faster than std::sin and cos.
      const compute::Scalar<double> x = std::numbers::pi / 2 * (uniform(2 * pair + 1) - 0.5);
      const double sine = (x * compute::polynomial(x * x, 1, -1.0 / 6, 1.0 / 120, -1.0 / 5040,
                                                   1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800))
                              .value;
      const double half_cosine = 1 - 2 * sine * sine;
      const double half_sine = 2 * sine * std::sqrt(1 - sine * sine);
      return {radius * (1 - 2 * half_sine * half_sine), radius * 2 * half_sine * half_cosine};
    }

   private:
    std::uint64_t key_;
  };

  explicit RandomSource(const NodeView& node)
      : seed_{node.has_attribute("seed")
                  ? hash(0, std::bit_cast<std::uint32_t>(node.attribute<float>("seed")))
                  : hash(std::chrono::system_clock::now().time_since_epoch().count(),
                         reinterpret_cast<std::uintptr_t>(this))} {}

  Run next_run() const { return Run{hash(seed_, runs_.fetch_add(1, std::memory_order_relaxed))}; }

 private:
  // SplitMix64's output for this state and step.
  static std::uint64_t hash(std::uint64_t state, std::uint64_t step) {
    std::uint64_t bits = state + (step + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t seed_;
  mutable std::atomic<std::uint64_t> runs_ = 0;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
