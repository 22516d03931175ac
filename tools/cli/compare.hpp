// How `tenon test` judges an output.
#pragma once

#include <optional>
#include <tenon/core/tensor.hpp>

namespace tenon::cli {

class Comparison {
 public:
  // With a limit, a float tensor is judged as a whole; without, element by element.
  explicit Comparison(std::optional<double> relative_l2_limit) : limit_{relative_l2_limit} {}

  // Throws an `Error` that says how the two differ, if they do.
  void expect_equal(const Tensor& found, const Tensor& expected);

  double worst_relative_l2() const { return worst_; }

 private:
  void expect_close(const Tensor& found, const Tensor& expected, double tolerance);

  std::optional<double> limit_;
  double worst_ = 0;
};

}  // namespace tenon::cli
