// What `diff` finds, and how it is worded.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <tenon/testing/compare.hpp>
#include <utility>
#include <vector>

namespace tenon::testing {

enum class Cause : std::uint8_t {
  inherited,  // the value is about as far off as its inputs
  magnified,  // it is ten times as far off, and yet right on the reference's inputs
  own,        // it is off even on the reference's inputs
  random,     // the same, but it is drawn at random
};

// A value that is off by more than the tolerance. Errors are relative L2 distances. They are
// infinite where the shapes differ, or where only one side has a NaN or an infinity.
struct Difference {
  std::string value;
  std::vector<std::string> nodes;  // its own node comes last, after those that are fused with it
  double error = 0;
  double input_error = 0;  // the worst of its inputs'
  double own_error = 0;    // on the reference's inputs
  Cause cause = Cause::inherited;
  std::string shapes{};  // empty unless they differ
};

struct DiffReport {
  double tolerance = 0;
  Index compared = 0;
  std::vector<Difference> differences{};                  // in the model's order
  std::vector<std::pair<std::string, double>> outputs{};  // with their errors in an ordinary run

  bool agrees() const {
    return differences.empty() && std::all_of(outputs.begin(), outputs.end(), [&](const auto& one) {
             return one.second <= tolerance;
           });
  }
};

namespace detail {

inline double distance(const Tensor& found, const Tensor& expected) {
  if (found.shape() != expected.shape()) return INFINITY;
  if (!found.type().is_tensor() && found.type() == expected.type()) {
    if (found.items().size() != expected.items().size()) return INFINITY;
    double worst = 0;
    for (std::size_t i = 0; i < found.items().size(); ++i)
      worst = std::max(worst, distance(found.items()[i], expected.items()[i]));
    return worst;
  }
  const bool are_numbers =
      tenon::detail::holds_numbers(found.type()) && tenon::detail::holds_numbers(expected.type());
  if (!are_numbers) {
    try {
      expect_close(found, expected);
      return 0;
    } catch (const Error&) {
      return INFINITY;
    }
  }
  // Masks hold the least float, beside which no other error would show.
  constexpr double huge = 1e30;
  double error = 0;
  double size = 0;
  for (Index i = 0; i < found.size(); ++i) {
    const double ours = read_number(found.type(), found.data(), i);
    const double theirs = read_number(expected.type(), expected.data(), i);
    if ((ours == theirs && std::fabs(ours) > huge) || (std::isnan(ours) && std::isnan(theirs)))
      continue;
    error += (ours - theirs) * (ours - theirs);
    size += theirs * theirs;
  }
  const double ratio = error == 0 ? 0 : std::sqrt(error / size);
  return std::isnan(ratio) ? INFINITY : ratio;
}

inline std::string error_text(double error) {
  std::array<char, 16> digits{};
  std::snprintf(digits.data(), digits.size(), "%.1e", error);
  return error == 0 ? "0" : digits.data();
}

inline std::string difference_text(const Difference& one) {
  std::string line = one.nodes.back();
  if (one.nodes.size() > 1)
    line += text(", with ", one.nodes.size() == 2 ? "" : text(one.nodes.size() - 1, " nodes from "),
                 one.nodes[0], ",");
  const std::string growth =
      text(" from ", error_text(one.input_error), " to ", error_text(one.error));
  switch (one.cause) {
    case Cause::inherited: line += " passes its inputs' error on," + growth; break;
    case Cause::magnified: line += " only magnifies its inputs' error," + growth; break;
    case Cause::own: line += " is itself off, by " + error_text(one.own_error); break;
    case Cause::random: line += " draws other random numbers"; break;
  }
  return text(line, ", in ", Quoted{one.value}, one.shapes.empty() ? "" : ", of shape ",
              one.shapes);
}

}  // namespace detail

// A few lines that name the first node to differ, and then those that add to the difference.
inline std::string describe(const DiffReport& report) {
  constexpr Index most_listed = 20;
  std::string lines =
      text("Values compared: ", report.compared, ". Off by more than ",
           detail::error_text(report.tolerance), ": ", report.differences.size(), ".\n");
  if (!report.differences.empty()) {
    lines += text("First: ", detail::difference_text(report.differences[0]), "\n");
  } else if (!report.agrees()) {
    lines += "The outputs differ only while the values before them are not outputs too.\n";
  }
  std::array<Index, 4> counts{};
  for (const Difference& one : report.differences) {
    if (&one == report.differences.data() || one.cause == Cause::inherited) continue;
    if (++counts[static_cast<int>(one.cause)] <= most_listed)
      lines += text("Then: ", detail::difference_text(one), "\n");
  }
  Index unlisted = 0;
  for (const Index count : counts) unlisted += std::max<Index>(count - most_listed, 0);
  if (unlisted > 0) lines += text("Then: ", unlisted, " more\n");
  for (const auto& [name, error] : report.outputs)
    lines += text("Output ", Quoted{name}, " is off by ", detail::error_text(error), "\n");
  return lines;
}

}  // namespace tenon::testing
