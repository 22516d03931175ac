// Classifies an image, saves the scores, and prints a run's median milliseconds.
// Usage: timed IMAGE.npy SCORES.npy
#include <chrono>
#include <cstdio>
#include <tenon/io/npy.hpp>

#include "../footprint/views.hpp"

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  Classifier model;
  const std::vector<float> image = tenon::load_npy(argv[1]).to_vector<float>();
  std::vector<float> scores(Scores::length);
  std::array<double, 9> times{};
  for (double& milliseconds : times) {
    const auto start = std::chrono::steady_clock::now();
    model.run({image}, {scores});
    milliseconds =
        (std::chrono::steady_clock::now() - start) / std::chrono::duration<double, std::milli>{1};
  }
  tenon::save_npy(tenon::Tensor::of({1, Scores::length}, scores), argv[2]);
  std::ranges::sort(times);
  std::printf("%f\n", times[times.size() / 2]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
