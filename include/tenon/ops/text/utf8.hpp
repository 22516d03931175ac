#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Takes the first character off text that is not empty.
inline char32_t take_character(std::string_view& text) {
  const auto [code, bytes] = first_character(text);
  if (bytes == 0) {
    fail("expected UTF-8 text, found a malformed character that starts with byte ",
         static_cast<unsigned char>(text[0]));
  }
  text.remove_prefix(bytes);
  return code;
}

}  // namespace tenon::ops::inline TENON_ABI::detail
