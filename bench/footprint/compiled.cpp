// The least that a program with a compiled classifier does. Usage: compiled WEIGHTS
#include <cstdio>

#include "views.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  Classifier model{tenon::Weights::from_file(argv[1])};
  const std::vector<float> image(Image::length, 0.5);
  std::vector<float> scores(Scores::length);
  model.run({image}, {scores});
  std::printf("%td\n", std::ranges::max_element(scores) - scores.begin());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
