#pragma once

#include <clocale>

namespace tenon::detail {

// While it lives, the C library takes this thread's text as UTF-8.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  ~Utf8Locale() {
    uselocale(before_);
    if (own_ != nullptr) freelocale(own_);
  }
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;

 private:
  locale_t own_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before_ = uselocale(own_);
};

}  // namespace tenon::detail
