// What page.js calls. The two sides pass arrays through the module's memory.
#include <Digits.hpp>

namespace {

std::vector<std::byte> weights;
std::optional<Digits> model;
std::array<float, 64> image;
std::array<float, 10> probabilities;

}  // namespace

// Makes room for the content of Digits.weights.
extern "C" std::byte* room_for_weights(std::size_t bytes) {
  weights.resize(bytes);
  return weights.data();
}

extern "C" void load() { model.emplace(tenon::Weights::from_memory(std::exchange(weights, {}))); }

// 8 x 8 values, from 0 for paper to 1 for ink.
extern "C" float* pixels() { return image.data(); }

// The probability of each digit.
extern "C" const float* classify() {
  model->run({.image = image}, {.probabilities = probabilities});
  return probabilities.data();
}
