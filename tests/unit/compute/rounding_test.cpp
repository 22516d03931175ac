#include "support.hpp"

namespace tenon::tests {
namespace {

// Whole numbers, whose quotients and roots are often whole too, and then the extremes.
std::vector<float> operands() {
  std::vector<float> values{0, 3e38F, inf, nan};
  for (int i = 1; i <= 63; ++i) values.push_back(static_cast<float>(i));
  return values;
}

TEST_CASE("float division is correctly rounded") {
  std::vector<float> a;
  std::vector<float> b;
  std::vector<float> quotients;
  for (const float dividend : operands()) {
    for (const float divisor : operands()) {
      a.push_back(dividend);
      b.push_back(divisor);
      quotients.push_back(dividend / divisor);
    }
  }
  const Shape shape{std::ssize(a)};
  node("Div")
      .input(floats(shape, a))
      .input(floats(shape, b))
      .within({0, 0})
      .expect(floats(shape, quotients));
}

TEST_CASE("float square roots are correctly rounded") {
  const std::vector<float> x = operands();
  std::vector<float> roots = x;
  for (float& value : roots) value = std::sqrt(value);
  const Shape shape{std::ssize(x)};
  node("Sqrt").input(floats(shape, x)).within({0, 0}).expect(floats(shape, roots));
}

}  // namespace
}  // namespace tenon::tests
