// Compares tensors of any type.
#pragma once

#include <cmath>
#include <cstdio>
#include <tenon/core/numbers.hpp>
#include <tenon/kernel/type_set.hpp>

namespace tenon::testing {

namespace detail {

// Empty if the elements are not real numbers.
inline std::vector<double> as_doubles(const Tensor& tensor) {
  std::vector<double> values(tenon::detail::holds_numbers(tensor.type()) ? tensor.size() : 0);
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = read_number(tensor.type(), tensor.data(), i);
  return values;
}

}  // namespace detail

// A float may be off by `absolute + relative * |expected|`. Everything else must match exactly, as
// must NaN and the infinities.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

namespace detail {

inline bool is_float(DataType type) { return float_types.contains(type); }

inline void expect_close_floats(const Tensor& found, const Tensor& expected, Tolerance tolerance) {
  const std::vector<double> ours = as_doubles(found);
  const std::vector<double> theirs = as_doubles(expected);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
    const double distance = std::fabs(ours[i] - theirs[i]);
    if (std::isfinite(distance) &&
        distance <= tolerance.absolute + tolerance.relative * std::fabs(theirs[i]))
      continue;
    std::array<char, 80> values{};
    std::snprintf(values.data(), values.size(), "expected %.9g, found %.9g", theirs[i], ours[i]);
    fail("element ", i, " of ", expected, ": ", values.data());
  }
}

}  // namespace detail

// Throws an `Error` that says how the two tensors differ, if they do by more than `tolerance`.
inline void expect_close(const Tensor& found, const Tensor& expected, Tolerance tolerance = {}) {
  const DataType type = found.type();
  if (type != expected.type() || found.shape() != expected.shape())
    fail("expected ", expected, ", found ", found);
  if (!type.is_tensor()) {
    if (found.items().size() != expected.items().size())
      fail("expected ", expected.items().size(), " items, found ", found.items().size());
    for (std::size_t i = 0; i < found.items().size(); ++i)
      expect_close(found.items()[i], expected.items()[i], tolerance);
  } else if (!type.is_plain()) {
    if (found.to_vector<std::string>() != expected.to_vector<std::string>())
      fail("the strings differ");
  } else if (detail::is_float(type)) {
    detail::expect_close_floats(found, expected, tolerance);
  } else if (tenon::detail::holds_numbers(type) && type.bits() <= 8) {
    detail::expect_close_floats(found, expected, {});  // exactly, but every NaN is alike
  } else {
    const auto* ours = static_cast<const std::byte*>(found.data());
    const std::byte* end = ours + found.bytes();
    const std::byte* differing =
        std::mismatch(ours, end, static_cast<const std::byte*>(expected.data())).first;
    if (differing != end)
      fail("element ", (differing - ours) * 8 / type.bits(), " of ", expected, " differs");
  }
}

// |found - expected| / |expected|, over the elements that are finite in both.
inline double relative_l2_error(const Tensor& found, const Tensor& expected) {
  const std::vector<double> ours = detail::as_doubles(found);
  const std::vector<double> theirs = detail::as_doubles(expected);
  if (ours.size() != theirs.size()) fail("expected ", expected, ", found ", found);
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (!std::isfinite(ours[i] - theirs[i])) continue;
    error += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
    size += theirs[i] * theirs[i];
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

}  // namespace tenon::testing
