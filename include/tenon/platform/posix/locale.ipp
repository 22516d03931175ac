#pragma once

#include <clocale>
#include <cwctype>
#include <memory>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tenon::detail {

struct FreeLocale {
  void operator()(locale_t locale) const { freelocale(locale); }
};
using Locale = std::unique_ptr<std::remove_pointer_t<locale_t>, FreeLocale>;

// For a language such as "tr_TR", or for none in particular. Null if the system lacks it.
inline Locale utf8_locale(const std::string& language = {}) {
#ifdef __APPLE__
  const char* neutral = "UTF-8";
#else
  const char* neutral = "C.UTF-8";
#endif
  const std::string name = language.empty() ? neutral : language + ".UTF-8";
  return Locale{newlocale(LC_CTYPE_MASK, name.c_str(), nullptr)};
}

inline char32_t change_case(const Locale& locale, char32_t code, bool to_upper) {
  return to_upper ? towupper_l(code, locale.get()) : towlower_l(code, locale.get());
}

// While it lives, the C library takes this thread's text as UTF-8.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  ~Utf8Locale() { uselocale(before_); }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  Locale own_ = utf8_locale();
  locale_t before_ = uselocale(own_.get());
};

}  // namespace tenon::detail
