// What page.js calls. It writes the pixels into the module's memory, and reads the result there.
#include <emscripten.h>

#include <Digits.hpp>

namespace {

std::array<float, 64> image;
std::array<float, 10> probabilities;

}  // namespace

// 8 x 8 values, from 0 for paper to 1 for ink.
extern "C" EMSCRIPTEN_KEEPALIVE float* pixels() { return image.data(); }

// The probability of each digit.
extern "C" EMSCRIPTEN_KEEPALIVE const float* classify() {
  static Digits model;
  model.run({.image = image}, {.probabilities = probabilities});
  return probabilities.data();
}
