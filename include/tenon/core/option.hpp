// Option descriptors: a key, a C++ type, a default and one line of help.
#pragma once

#include <array>
#include <charconv>
#include <span>
#include <tenon/core/error.hpp>
#include <tenon/core/parse_float.hpp>
#include <variant>
#include <vector>

namespace tenon {

// ONNX Runtime's key for the same setting. If that key is a switch and the option is not, `off` and
// `on` are the option's values for the two states.
struct OptionAlias {
  std::string_view key{};
  std::string_view off{};
  std::string_view on{};
};

namespace detail {

// Only an option of real numbers refers to these, since they link over 100 KB of libc++.
struct RealSpelling {
  std::errc (*read)(std::string_view, double&);
  std::string (*write)(double);
};

inline std::string shortest_spelling(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

inline constexpr RealSpelling real_spelling{parse_float<double>, shortest_spelling};

}  // namespace detail

// The part of an option that does not depend on its C++ type.
struct OptionInfo {
  // What the option holds. A `choice` is an enumeration, and a `size` is `Bytes`.
  enum class Kind : std::uint8_t { flag, choice, count, size, real, text };

  std::string_view key;
  std::string_view help;
  Kind kind;
  std::variant<Index, double, std::string_view> default_value;
  std::span<const std::string_view> choices{};  // an enumeration's names, in its order
  OptionAlias alias{};
  const detail::RealSpelling* spelling = nullptr;  // for `Kind::real`
};

// A number of bytes. As text it may end in K, M or G, for powers of 1024.
struct Bytes {
  Index count = 0;
  friend constexpr bool operator==(Bytes, Bytes) = default;
};

namespace detail {

// Flags, choices, counts and sizes are all held as integers.
using OptionValue = std::variant<Index, double, std::string>;

template <class T>
constexpr OptionInfo::Kind option_kind() {
  using enum OptionInfo::Kind;
  if (std::same_as<T, bool>) return flag;
  if (std::is_enum_v<T>) return choice;
  if (std::integral<T>) return count;
  if (std::same_as<T, Bytes>) return size;
  return std::floating_point<T> ? real : text;
}

template <class T>
constexpr auto erase_option_value(T value) {
  if constexpr (std::same_as<T, Bytes>) {
    return value.count;
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return static_cast<Index>(value);
  } else {
    return value;
  }
}

}  // namespace detail

// The C++ types that an `Option` may have.
template <class T>
concept OptionType =
    std::is_enum_v<T> || std::same_as<T, bool> || std::same_as<T, int> || std::same_as<T, Bytes> ||
    std::same_as<T, double> || std::same_as<T, std::string_view>;

// A setting of type T, with its key, its default and a line of help. Declare one as `inline
// constexpr`. An `int` option is a count, and is never negative.
template <OptionType T>
struct Option : OptionInfo {
  using Type = T;

  // An option of any type but an enumeration.
  constexpr Option(std::string_view key, T default_value, std::string_view help,
                   OptionAlias alias = {})
    requires(!std::is_enum_v<T>)
      : OptionInfo{key, help, detail::option_kind<T>(), detail::erase_option_value(default_value),
                   {},  alias} {
    if constexpr (std::same_as<T, double>) spelling = &detail::real_spelling;
  }

  // An enumeration numbered from zero; `names` spells its values in order.
  constexpr Option(std::string_view key, T default_value, std::span<const std::string_view> names,
                   std::string_view help, OptionAlias alias = {})
    requires std::is_enum_v<T>
      : OptionInfo{key,   help, Kind::choice, detail::erase_option_value(default_value),
                   names, alias} {}
};

// Whether `Value` may be given for an option of type T. No conversion between kinds is allowed.
template <class Value, class T>
concept ValueFor =
    std::same_as<Value, T> || (std::same_as<T, std::string_view> && std::convertible_to<Value, T> &&
                               !std::is_null_pointer_v<Value>);

namespace detail {

inline Index edit_distance(std::string_view a, std::string_view b) {
  std::vector<Index> row(b.size() + 1);
  for (Index j = 0; j < std::ssize(row); ++j) row[j] = j;
  for (const char c : a) {
    Index diagonal = row[0]++;
    for (Index j = 1; j < std::ssize(row); ++j) {
      const Index replaced = diagonal + (c == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min(replaced, std::min(row[j], row[j - 1]) + 1);
    }
  }
  return row.back();
}

// The candidate to suggest for a misspelt word.
inline std::string_view nearest(std::string_view word,
                                std::span<const std::string_view> candidates) {
  std::string_view best;
  Index least = INT64_MAX;
  for (const std::string_view candidate : candidates) {
    // An abbreviation counts as one edit, however many letters it leaves out.
    const bool contains = candidate.find(word) != std::string_view::npos;
    const Index distance = contains ? 1 : edit_distance(word, candidate);
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

inline Index parse_choice(std::string_view key, std::string_view value,
                          std::span<const std::string_view> names) {
  std::string listed;
  for (Index i = 0; i < std::ssize(names); ++i) {
    if (names[i] == value) return i;
    append_item(listed, names[i]);
  }
  fail(ErrorCode::invalid_argument, "option ", key, " takes one of ", listed, "; found ",
       Quoted{value}, ". Did you mean ", Quoted{nearest(value, names)}, "?");
}

inline bool parse_flag(std::string_view key, std::string_view value) {
  constexpr std::array<std::string_view, 4> names{"0", "1", "false", "true"};
  return parse_choice(key, value, names) % 2 == 1;
}

template <class Number>
bool parse_number(std::string_view value, Number& number) {
  const auto [end, fault] = std::from_chars(value.data(), value.data() + value.size(), number);
  return fault == std::errc{} && end == value.data() + value.size();
}

inline Index parse_size(std::string_view key, std::string_view value) {
  const auto unit =
      value.empty() ? std::string_view::npos : std::string_view{"KMG"}.find(value.back());
  const bool scaled = unit != std::string_view::npos;
  Index count = 0;
  if (!parse_number(value.substr(0, value.size() - (scaled ? 1 : 0)), count) || count < 0) {
    fail(ErrorCode::invalid_argument, "option ", key, " takes a size such as 4096 or 512M; found ",
         Quoted{value});
  }
  return scaled ? checked_multiply(count, Index{1} << (10 * (unit + 1))) : count;
}

inline OptionValue parse_option(const OptionInfo& option, std::string_view value) {
  switch (option.kind) {
    case OptionInfo::Kind::flag: return Index{parse_flag(option.key, value) ? 1 : 0};
    case OptionInfo::Kind::choice: return parse_choice(option.key, value, option.choices);
    case OptionInfo::Kind::size: return parse_size(option.key, value);
    case OptionInfo::Kind::count:
      if (int count = 0; parse_number(value, count)) return Index{count};
      fail(ErrorCode::invalid_argument, "option ", option.key, " takes a whole number; found ",
           Quoted{value});
    case OptionInfo::Kind::real:
      if (double real = 0; option.spelling->read(value, real) == std::errc{}) return real;
      fail(ErrorCode::invalid_argument, "option ", option.key, " takes a number; found ",
           Quoted{value});
    case OptionInfo::Kind::text: break;
  }
  return std::string{value};
}

}  // namespace detail
}  // namespace tenon
