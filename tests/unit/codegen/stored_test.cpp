// What an earlier `tenon compile` wrote must still build and run. The fixtures are never rewritten.
#include <StoredV1.hpp>
#include <StoredV2.hpp>
#include <StoredV3.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// y = 2 * gain * (relu(conv(x, [1, 2, 3])) . [1, 10, 100]), with gain 0.5 unless it is given. The
// state adds up y.
TEST_CASE("a header and weights of format version 1") {
  const std::array<float, 3> x{1, -1, 2};
  const std::array<float, 1> gain{1};
  std::array<float, 1> y{};
  StoredV1 embedded;
  StoredV1 loaded{Weights::from_file(FIXTURES "/StoredV1.weights")};
  for (StoredV1* model : {&embedded, &loaded}) {
    model->run({.x = x}, {.y = y});
    CHECK(y[0] == 350);
    model->run({.x = x, .gain = gain}, {.y = y});
    CHECK(y[0] == 700);
    CHECK(model->state().total[0] == 1050);
  }
}

// y = -leaky_relu(conv(x, [1, 2]), 0.5), as steps of one epilogue.
TEST_CASE("a header of format version 2") {
  const std::array<float, 3> x{1, -1, 2};
  std::array<float, 2> y{};
  StoredV2{}.run({.x = x}, {.y = y});
  CHECK(y == std::array<float, 2>{0.5, -3});
}

// y is the greatest of each two rows of conv(x, [1, -2]), which runs in bands.
TEST_CASE("a header of format version 3") {
  constexpr Index side = 512;
  const Tensor x = noise({1, 1, side, side});
  const std::vector<float> pixels = x.to_vector<float>();
  std::vector<float> y(side * side);
  StoredV3{}.run({.x = pixels}, {.y = y});
  const Shape shape{1, 2, side / 2, side};
  expect_close(floats(shape, y), tabulate(shape, [&](const Position& p) {
                 const double weight = p[1] == 0 ? 1 : -2;
                 return std::max(weight * at(x, {0, 0, 2 * p[2], p[3]}),
                                 weight * at(x, {0, 0, 2 * p[2] + 1, p[3]}));
               }));
}

}  // namespace
}  // namespace tenon::tests
