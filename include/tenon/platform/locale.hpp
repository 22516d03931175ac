#pragma once

#include <clocale>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tenon::detail {

// While it lives, the C library takes this thread's text as UTF-8.
class Utf8Locale {
 public:
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

#ifdef _WIN32
  Utf8Locale() { std::setlocale(LC_CTYPE, ".65001"); }
  ~Utf8Locale() {
    std::setlocale(LC_CTYPE, before_.c_str());
    _configthreadlocale(scope_before_);
  }

 private:
  int scope_before_ = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
  std::string before_ = std::setlocale(LC_CTYPE, nullptr);
#else
  Utf8Locale() = default;
  ~Utf8Locale() {
    uselocale(before_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
#ifdef __APPLE__
  static constexpr const char* name = "UTF-8";
#else
  static constexpr const char* name = "C.UTF-8";
#endif
  locale_t own_ = newlocale(LC_CTYPE_MASK, name, nullptr);
  locale_t before_ = uselocale(own_);
#endif
};

}  // namespace tenon::detail
