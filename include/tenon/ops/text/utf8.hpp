#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Takes the first character off text that is not empty.
inline char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t length = lead < 0x80   ? 1
                             : lead < 0xc2 ? 0
                             : lead < 0xe0 ? 2
                             : lead < 0xf0 ? 3
                             : lead < 0xf5 ? 4
                                           : 0;
  bool valid = length > 0 && length <= text.size();
  char32_t character = length == 1 ? lead : lead & (0x7fU >> length);
  for (std::size_t i = 1; valid && i < length; ++i) {
    valid = (text[i] & 0xc0) == 0x80;
    character = character << 6 | (text[i] & 0x3f);
  }
  if (!valid) fail("expected UTF-8 text, found a malformed character that starts with byte ", lead);
  text.remove_prefix(length);
  return character;
}

inline void append_character(std::string& text, char32_t character) {
  const int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | character >> (6 * more));
  for (int i = more; i-- > 0;) text += static_cast<char>(0x80 | (character >> (6 * i) & 0x3f));
}

}  // namespace tenon::ops::inline TENON_ABI::detail
