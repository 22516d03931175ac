#include <cmath>

#include "support.hpp"

namespace tenon::tests {
namespace {

KernelTester resize(const Tensor& x, const Shape& sizes, const Attributes& attributes) {
  return node("Resize", 21, attributes)
      .input(x)
      .input({})
      .input({})
      .weights(list({sizes.begin(), sizes.end()}));
}

TEST_CASE("Resize, nearest and linear, up and down along any axes") {
  const Tensor x = noise({3, 5, 41});
  for (const Shape& shape :
       {Shape{3, 10, 82}, Shape{3, 2, 13}, Shape{4, 5, 41}, Shape{2, 7, 151}, x.shape()}) {
    INFO(text(shape));
    resize(x, shape, {{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}})
        .expect(tabulate(shape, [&](Position p) {
          for (Index axis = 0; axis < 3; ++axis) p[axis] = p[axis] * x.shape()[axis] / shape[axis];
          return at(x, p);
        }));
    resize(x, shape, {{"mode", "linear"}})
        .within({1e-6})
        .expect(tabulate(shape, [&](const Position& p) {
          double sum = 0;
          for_each_position({2, 2, 2}, [&](Position corner) {
            double weight = 1;
            for (Index axis = 0; axis < 3; ++axis) {
              const Index size = x.shape()[axis];
              const double exact = static_cast<double>((2 * p[axis] + 1) * size) /
                                       static_cast<double>(2 * shape[axis]) -
                                   0.5;
              corner[axis] += static_cast<Index>(std::floor(exact));
              weight *= 1 - std::fabs(exact - static_cast<double>(corner[axis]));
              corner[axis] = std::clamp<Index>(corner[axis], 0, size - 1);
            }
            sum += weight * at(x, corner);
          });
          return sum;
        }));
  }
}

TEST_CASE("Resize crops backwards, and fills what lies outside the image") {
  node("Resize", 21,
       {{"mode", "linear"},
        {"coordinate_transformation_mode", "tf_crop_and_resize"},
        {"extrapolation_value", 9.0F}})
      .input(floats({3}, {0, 2, 4}))
      .weights(floats({2}, {1.25, -0.25}))
      .input({})
      .weights(list({7}))
      .expect(floats({7}, {9, 4, 3, 2, 1, 0, 9}));
}

TEST_CASE("Resize of opset 10 repeats elements, and bad sizes are refused") {
  const Tensor x = floats({2}, {1, inf});
  node("Resize", 10).input(x).weights(floats({1}, {2})).expect(floats({4}, {1, 1, inf, inf}));
  CHECK_SAYS(node("Resize", 10).input(x).input(floats({1}, {0})).refusal(),
             "scales must be positive");
  CHECK_SAYS(resize(x, {2, 2}, {}).refusal(), "expected either 1 scales or as many sizes");
  CHECK_SAYS(resize(noise({0}), {2}, {}).refusal(), "cannot resize axis 0 from 0");
}

}  // namespace
}  // namespace tenon::tests
