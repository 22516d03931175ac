// Cleans a noisy tone with a compiled LSTM, one block at a time, as an audio callback would.
#include <Denoiser.hpp>
#include <cmath>
#include <cstdio>
#include <random>

namespace {

using Block = std::array<float, 32>;

// The model carries its own state from block to block, and this neither allocates nor locks.
void process(Denoiser& denoiser, const Block& noisy, Block& clean) {
  denoiser.run({.noisy = noisy}, {.clean = clean});
}

// The signal-to-noise ratio of the input and of the output, in decibels.
std::array<double, 2> listen(Denoiser& denoiser, bool forgetful) {
  std::minstd_rand generator{1};
  std::uniform_real_distribution<float> noise{-0.5, 0.5};
  double signal = 0;
  std::array<double, 2> errors{};
  double phase = 0;
  for (int count = 0; count < 500; ++count) {
    Block tone;
    Block noisy;
    Block clean;
    for (std::size_t i = 0; i < tone.size(); ++i) {
      phase += 0.1;
      tone[i] = static_cast<float>(0.7 * std::sin(phase));
      noisy[i] = tone[i] + noise(generator);
    }
    if (forgetful) denoiser.reset();
    process(denoiser, noisy, clean);
    for (std::size_t i = 0; i < tone.size(); ++i) {
      signal += tone[i] * tone[i];
      errors[0] += (noisy[i] - tone[i]) * (noisy[i] - tone[i]);
      errors[1] += (clean[i] - tone[i]) * (clean[i] - tone[i]);
    }
  }
  return {10 * std::log10(signal / errors[0]), 10 * std::log10(signal / errors[1])};
}

}  // namespace

int main() try {
  Denoiser denoiser;
  const auto [before, after] = listen(denoiser, false);
  std::printf("input: %.1f dB\noutput: %.1f dB\n", before, after);
  std::printf("output if the state is lost between blocks: %.1f dB\n", listen(denoiser, true)[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
