// A program of its own, since counting would slow the peer's allocations in against_peer.
#include <Small.hpp>
#include <cstdio>

#include "../../tests/support/allocations.hpp"

int main() try {
  Small model;
  const std::array<float, 16> x{1, -1};
  std::array<float, 4> y{};
  const long count = tenon::tests::allocations_in([&] {
    for (int i = 0; i < 1000; ++i) model.run({x}, {y});
  });
  std::printf("Allocations in the first 1000 calls: %ld\n", count);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
