#include "compare.hpp"

#include <fmt/core.h>

#include "numbers.hpp"

namespace tenon::cli {
namespace {

constexpr double absolute_tolerance = 1e-5;

// Zero for a type that must match exactly.
double relative_tolerance(DataType type) {
  if (type == type_of<Float16>) return 0x1p-8;
  if (type == type_of<BFloat16>) return 0x1p-6;
  return type == type_of<float> || type == type_of<double> ? 1e-3 : 0;
}

}  // namespace

void Comparison::expect_equal(const Tensor& found, const Tensor& expected) {
  if (found.type() != expected.type() || found.shape() != expected.shape())
    fail("expected ", expected, ", found ", found);
  const DataType type = found.type();
  if (!type.is_tensor()) {
    const auto& ours = *static_cast<const std::vector<Tensor>*>(found.data());
    const auto& theirs = *static_cast<const std::vector<Tensor>*>(expected.data());
    if (ours.size() != theirs.size())
      fail("expected ", theirs.size(), " items, found ", ours.size());
    for (std::size_t i = 0; i < ours.size(); ++i) expect_equal(ours[i], theirs[i]);
  } else if (!type.is_plain()) {
    if (found.to_vector<std::string>() != expected.to_vector<std::string>())
      fail("the strings differ");
  } else if (relative_tolerance(type) > 0) {
    expect_close(found, expected, relative_tolerance(type));
  } else {
    const auto* ours = static_cast<const std::byte*>(found.data());
    const std::byte* end = ours + found.bytes();
    const std::byte* differing =
        std::mismatch(ours, end, static_cast<const std::byte*>(expected.data())).first;
    if (differing != end) fail("element ", (differing - ours) * 8 / type.bits(), " differs");
  }
}

void Comparison::expect_close(const Tensor& found, const Tensor& expected, double tolerance) {
  const std::vector<double> ours = as_doubles(found);
  const std::vector<double> theirs = as_doubles(expected);
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const bool finite = std::isfinite(ours[i]) && std::isfinite(theirs[i]);
    const double distance = std::fabs(ours[i] - theirs[i]);
    const bool agrees =
        finite ? limit_ || distance <= absolute_tolerance + tolerance * std::fabs(theirs[i])
               : ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]));
    if (!agrees)
      fail(fmt::format("element {}: expected {:.8g}, found {:.8g}", i, theirs[i], ours[i]));
    if (!finite) continue;
    error += distance * distance;
    size += theirs[i] * theirs[i];
  }
  const double relative = error == 0 ? 0 : std::sqrt(error / size);
  worst_ = std::max(worst_, relative);
  if (limit_ && relative > *limit_)
    fail(
        fmt::format("expected a relative L2 error within {:.3g}, found {:.3g}", *limit_, relative));
}

}  // namespace tenon::cli
