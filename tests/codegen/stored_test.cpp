// What an earlier `tenon compile` wrote must still build and run. The fixtures are never rewritten.
#include <StoredV1.hpp>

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

}  // namespace
}  // namespace tenon::tests
