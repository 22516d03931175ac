// Seeded inputs, and the timing of two rivals in turns.
#pragma once

#include <algorithm>
#include <chrono>
#include <random>
#include <tenon/core/function_ref.hpp>
#include <tenon/core/tensor.hpp>

namespace tenon::bench {

inline Tensor noise(const Shape& shape) {
  std::mt19937 generator{1};
  std::normal_distribution<float> normal;
  Tensor tensor{type_of<float>, shape};
  for (float& value : tensor.mutable_view<float>()) value = normal(generator);
  return tensor;
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline double median_milliseconds(FunctionRef<void()> work) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (int i = 0; i < 9; ++i) {
    const auto start = Clock::now();
    work();
    times.push_back(std::chrono::duration<double, std::milli>{Clock::now() - start}.count());
  }
  return median(times);
}

struct Times {
  double baseline_ms;
  double subject_ms;
  double speed;  // the median of the rounds' ratios: above 1 if the subject is faster
};

// Short turns let a change in the machine's speed meet both alike.
inline Times time_in_turns(FunctionRef<void()> baseline, FunctionRef<void()> subject) {
  std::vector<double> before;
  std::vector<double> after;
  std::vector<double> ratios;
  for (int round = 0; round < 21; ++round) {
    before.push_back(median_milliseconds(baseline));
    after.push_back(median_milliseconds(subject));
    ratios.push_back(before.back() / after.back());
  }
  return {median(before), median(after), median(ratios)};
}

}  // namespace tenon::bench
