// Spells things in C++. Whatever a model names becomes a string literal or a plain identifier, so
// it can never be code.
#pragma once

#include <bit>
#include <cmath>
#include <cstdio>
#include <tenon/kernel/kernel_table.hpp>

namespace tenon::detail {

// A string literal. It is all printable ASCII, so it is also safe at the end of a `//` comment.
inline std::string cpp_string(std::string_view bytes) {
  std::string literal = "\"";
  for (const char c : bytes) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte > 0x7e || c == '"' || c == '\\' || c == '?') {
      literal += text("\\", byte / 64, byte / 8 % 8, byte % 8);
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

// The keywords, and the lower-case macros of compilers and C libraries.
inline bool is_reserved_word(std::string_view word) {
  constexpr std::string_view reserved =
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t "
      "char16_t"
      " char32_t class co_await co_return co_yield compl concept const const_cast consteval"
      " constexpr constinit continue contract_assert decltype default delete do double dynamic_cast"
      " else enum explicit export extern false float for friend goto if inline int long mutable"
      " namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
      " register reinterpret_cast requires return short signed sizeof static static_assert"
      " static_cast struct switch template this thread_local throw true try typedef typeid typename"
      " typeof union unsigned using virtual void volatile wchar_t while xor xor_eq"
      " assert complex errno h_errno i386 linux math_errhandling sched_priority st_atime st_ctime"
      " st_mtime stderr stdin stdout unix ";
  return reserved.find(text(" ", word, " ")) != std::string_view::npos;
}

constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_ascii_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// Lower-case words joined by single underscores. A long name keeps its end, which is the most
// specific part.
inline std::string cpp_identifier(std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string words;
  bool parted = false;
  for (const char c : name.substr(name.size() - std::min(name.size(), longest))) {
    if (!is_ascii_letter(c) && !is_ascii_digit(c)) {
      parted = !words.empty();
      continue;
    }
    if (std::exchange(parted, false)) words += '_';
    words += static_cast<char>(c | 0x20);
  }
  if (words.empty()) return "value";
  return is_ascii_digit(words[0]) || is_reserved_word(words) ? "value_" + words : words;
}

inline std::string cpp_integer(Index value) {
  return value == INT64_MIN ? "INT64_MIN" : text(value);
}

inline std::string cpp_float(float value) {
  if (!std::isfinite(value))
    return text("std::bit_cast<float>(", std::bit_cast<std::uint32_t>(value), "U)");
  std::array<char, 32> digits{};
  const std::string shortest{
      digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  return shortest + (shortest.find_first_of(".e") == std::string::npos ? ".0F" : "F");
}

// The C++ name of a type, as written inside namespace tenon.
inline std::string cpp_type(DataType type) {
  const std::string element = text(DataType{type.element});
  if (type.is_map()) return text("MapOf<", cpp_type(type.key()), ", ", cpp_type(type.element), ">");
  if (!type.is_tensor())
    return text(type.is_optional() ? "Optional<" : "Sequence<", cpp_type(type.item()), ">");
  if (integer_types.contains(type)) return text("std::", element, "_t");
  switch (type.element) {
    case ElementType::float32: return "float";
    case ElementType::float64: return "double";
    case ElementType::float16: return "Float16";
    case ElementType::bfloat16: return "BFloat16";
    case ElementType::boolean: return "bool";
    case ElementType::string: return "std::string";
    default: return text("Encoded<ElementType::", element, ">");
  }
}

struct OperatorName {
  std::string spelling;
  std::string_view headers;
  bool has_revisions;  // so that `AtOpset` must pick one
};

inline OperatorName cpp_operator(std::span<const OperatorSource> sources, const Schema& schema,
                                 Index opset) {
  for (const OperatorSource& source : sources) {
    const KernelTable::Entries all = source.entries;
    const auto found = std::find_if(all.begin(), all.end(),
                                    [&](const auto* entry) { return &entry->schema == &schema; });
    if (found == all.end()) continue;
    const auto rivals = std::count_if(all.begin(), all.end(), [&](const OperatorEntry* entry) {
      return entry->schema.opsets.contains(opset);
    });
    if (rivals == 1) return {std::string{source.spelling}, source.headers, all.size() > 1};
    return {text("tenon::detail::Nth<", source.spelling, ", ", found - all.begin(), ">"),
            source.headers, false};
  }
  fail("this program cannot name operator ", schema.name,
       " in C++, since its engine was not made by tenon_add_engine");
}

}  // namespace tenon::detail
