#pragma once

#include <array>
#include <cerrno>
#include <cmath>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <system_error>

namespace tenon {

// Parses all of `text` as `std::from_chars` would; libc++ lacks that function for floats. The
// locale has no effect. If the value is out of range, `number` becomes a zero or an infinity, and
// the result is `std::errc::result_out_of_range`.
template <std::floating_point Number>
std::errc parse_float(std::string_view text, Number& number) {
  constexpr std::string_view allowed = "0123456789.+-eEaAfFiInNtTyY";
  if (text.empty() || text[0] == '+' || text.find_first_not_of(allowed) != std::string_view::npos)
    return std::errc::invalid_argument;
  std::string spelling{text};
  const auto reads_whole = [&] {
    char* end = nullptr;
    errno = 0;
    if constexpr (std::same_as<Number, float>) {
      number = std::strtof(spelling.c_str(), &end);
    } else {
      number = std::strtod(spelling.c_str(), &end);
    }
    return *end == '\0';
  };
  if (!reads_whole()) {
    // The locale may have another decimal point.
    const std::size_t point = spelling.find('.');
    if (point == std::string::npos) return std::errc::invalid_argument;
    std::array<char, 16> half{};
    const int length = std::snprintf(half.data(), half.size(), "%.1f", 0.5);
    spelling.replace(point, 1, &half[1], length - 2);
    if (!reads_whole()) return std::errc::invalid_argument;
  }
  const bool is_lost = errno == ERANGE && (number == 0 || std::isinf(number));
  return is_lost ? std::errc::result_out_of_range : std::errc{};
}

}  // namespace tenon
