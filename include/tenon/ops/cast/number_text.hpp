// Numbers to and from strings, as Cast spells them.
#pragma once

#include <charconv>
#include <tenon/core/parse_float.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Prints element i with the fewest digits that read back as the same number.
inline std::string number_as_text(In<Any> x, Index i) {
  if (x.type() == type_of<std::uint64_t>) return text(x.as<std::uint64_t>()[i]);
  if ((integer_types | types<bool>).contains(x.type())) return text(x.integer(i));
  const double value = x.number(i);
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "INF" : "-INF";
  // Room for any double without an exponent.
  std::array<char, 400> digits{};
  const auto print = [&](auto number) {
    return std::to_chars(digits.data(), digits.data() + digits.size(), number,
                         std::chars_format::fixed)
        .ptr;
  };
  return {digits.data(),
          x.type() == type_of<double> ? print(value) : print(static_cast<float>(value))};
}

// Keeps the low bits, for any integer type.
inline void write_wrapped(std::uint64_t value, Out<Any> y, Index i) {
  if (y.type().bits() < 8)
    return write_code(y.data(), y.type().bits(), i, static_cast<unsigned>(value));
  std::memcpy(y.at(i), &value, y.type().bits() / 8);
}

inline void write_parsed(std::string_view spelling, Out<Any> y, Index i, Narrowing narrowing) {
  std::string_view rest = spelling.substr(0, spelling.find_last_not_of(" \t\r\n") + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  if (rest.starts_with('+') && !rest.starts_with("+-")) rest.remove_prefix(1);
  const auto reads_as = [&](auto& number) {
    const auto [end, fault] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    return fault == std::errc{} && end == rest.data() + rest.size();
  };
  if (integer_types.contains(y.type())) {
    if (Index number = 0; reads_as(number)) return write_wrapped(number, y, i);
    if (std::uint64_t number = 0; reads_as(number)) return write_wrapped(number, y, i);
  }
  double number = 0;
  if (parse_float(rest, number) == std::errc::invalid_argument)
    fail("element ", i, " must spell a number, found ", Quoted{spelling});
  write_number(y.type(), y.data(), i, number, narrowing);
}

}  // namespace tenon::ops::inline TENON_ABI::detail
