// What `diff` finds, and how it is worded.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <tenon/testing/compare.hpp>
#include <utility>
#include <vector>

namespace tenon::testing {

// Why a value differs from the reference's.
enum class Cause : std::uint8_t {
  inherited,  // the value is about as far off as its inputs
  magnified,  // over ten times as far off as its inputs, but right on the reference's inputs
  own,        // it is off even on the reference's inputs
  random,     // as `own`, but the node draws random numbers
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

// The result of `diff`.
struct DiffReport {
  double tolerance = 0;
  Index compared = 0;                                     // how many values were compared
  std::vector<Difference> differences{};                  // in the model's order
  std::vector<std::pair<std::string, double>> outputs{};  // with their errors in an ordinary run
  std::vector<std::string> missing{};                     // outputs that the reference lacks
  std::vector<std::string> unknown{};  // names of the reference's that the model lacks

  // Whether every compared value and every output is within the tolerance.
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
  // Skips matching mask values, of about -1e4 or less, whose size would hide every other error.
  constexpr double masking = -9e3;
  double error = 0;
  double size = 0;
  double unequal = 0;
  for (Index i = 0; i < found.size(); ++i) {
    const double ours = read_number(found.type(), found.data(), i);
    const double theirs = read_number(expected.type(), expected.data(), i);
    const bool is_masked = theirs < masking && std::fabs(ours / theirs - 1) < 1e-6;
    if (is_masked || (std::isinf(ours) && ours == theirs) ||
        (std::isnan(ours) && std::isnan(theirs)))
      continue;
    error += (ours - theirs) * (ours - theirs);
    size += theirs * theirs;
    unequal += ours == theirs ? 0 : 1;
  }
  if (error == 0) return 0;
  double ratio = std::sqrt(error / size);
  // A neighbouring index is as wrong as any other.
  if (found.type() == type_of<Index> || found.type() == type_of<std::int32_t>)
    ratio = std::max(ratio, std::sqrt(unequal / static_cast<double>(found.size())));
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
    lines +=
        "An output differs all the same: it holds no computed numbers, or comparing has undone a "
        "fusion.\n";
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
  for (const std::string& name : report.missing)
    lines += text("Output ", Quoted{name}, " is not compared, since the reference lacks it\n");
  if (!report.unknown.empty())
    lines += text("Values of the reference's that the model lacks: ", report.unknown.size(),
                  ", such as ", Quoted{report.unknown[0]}, "\n");
  return lines;
}

}  // namespace tenon::testing
