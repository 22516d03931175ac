#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <tenon/platform/windows/api.hpp>

namespace tenon::detail {

using Locale = std::optional<std::wstring>;  // its name, such as "tr-TR"

inline Locale utf8_locale(const std::string& language = {}) {
  std::wstring name{language.begin(), language.end()};
  std::replace(name.begin(), name.end(), L'_', L'-');
  return name.empty() || IsValidLocaleName(name.c_str()) != 0 ? Locale{name} : std::nullopt;
}

inline char32_t change_case(const Locale& locale, char32_t code, bool to_upper) {
  constexpr win::DWORD_ lower = 0x100;
  constexpr win::DWORD_ upper = 0x200;
  constexpr win::DWORD_ linguistic = 0x1000000;  // and not the file system's rules
  const int units = code < 0x10000 ? 1 : 2;
  const std::array<wchar_t, 2> from{static_cast<wchar_t>(units == 1 ? code : 0xd7c0 + (code >> 10)),
                                    static_cast<wchar_t>(0xdc00 + (code & 0x3ff))};
  std::array<wchar_t, 2> to{};
  if (LCMapStringEx(locale->c_str(), linguistic | (to_upper ? upper : lower), from.data(), units,
                    to.data(), units, nullptr, nullptr, 0) != units)
    return code;
  return units == 1 ? to[0] : (to[0] - 0xd7c0) << 10 | (to[1] & 0x3ff);
}

// Libraries take wide strings here, which need no locale.
class Utf8Locale {};

}  // namespace tenon::detail
