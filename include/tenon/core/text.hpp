// Builds messages from mixed parts, without iostreams or a formatting library.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <tenon/core/utf8.hpp>

namespace tenon {

// Every size, count, axis and offset. Signed, as in ONNX.
using Index = std::int64_t;

// Appends a value's text to `out`. To make your own type printable by `text` and `fail`, overload
// this function in the type's namespace.
inline void append_text(std::string& out, std::string_view part) { out += part; }

template <class Number>
  requires std::is_arithmetic_v<Number>
void append_text(std::string& out, Number number) {
  out += std::to_string(number);
}

inline void append_text(std::string& out, std::span<const Index> numbers) {
  out += '[';
  for (const Index& number : numbers) {
    if (&number != numbers.data()) out += ", ";
    out += std::to_string(number);
  }
  out += ']';
}

// A name from a model or a user, printed in quotes. Control characters, and bytes that are not
// UTF-8, are escaped.
struct Quoted {
  std::string_view name;
};

// Escapes a name as `Quoted` does, without adding the quotes.
[[gnu::noinline]] inline std::string printable(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  while (!name.empty()) {
    const Character next = first_character(name);
    if (next.bytes == 0 || detail::is_control(next.code)) {
      const auto byte = static_cast<unsigned char>(name[0]);
      out += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
      name.remove_prefix(1);
    } else {
      out += name.substr(0, next.bytes);
      name.remove_prefix(next.bytes);
    }
  }
  return out;
}

inline void append_text(std::string& out, Quoted quoted) {
  out += '\'';
  out += printable(quoted.name);
  out += '\'';
}

namespace detail {

// A type-erased part of a message. It keeps the code at each of the many error sites down to one
// call.
struct TextPart {
  template <class T>
  explicit TextPart(const T& part)
      : value{&part}, append{[](std::string& out, const void* p) {
          append_text(out, *static_cast<const T*>(p));
        }} {}
  explicit TextPart(const char* part)
      : value{part},
        append{[](std::string& out, const void* p) { out += static_cast<const char*>(p); }} {}

  const void* value;
  void (*append)(std::string&, const void*);
};

[[gnu::noinline]] inline std::string concatenate(std::initializer_list<TextPart> parts) {
  std::string out;
  for (const TextPart& part : parts) part.append(out, part.value);
  return out;
}

}  // namespace detail

// Concatenates the parts, each formatted by `append_text`.
template <class... Parts>
std::string text(const Parts&... parts) {
  return detail::concatenate({detail::TextPart{parts}...});
}

// Adds an item to a list such as "a, b, c".
inline void append_item(std::string& list, std::string_view item,
                        std::string_view separator = ", ") {
  if (!list.empty()) list += separator;
  list += item;
}

}  // namespace tenon
