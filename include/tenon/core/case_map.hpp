#pragma once

#include <tenon/core/error.hpp>
#include <tenon/platform/locale.hpp>

namespace tenon {

// Changes the case of a code point by the system's tables, whatever the process's own locale.
class CaseMap {
 public:
  // `locale` is a name such as "tr_TR". If the system lacks it, the language-neutral rules apply,
  // which only a few locales differ from.
  explicit CaseMap(std::string_view locale) {
    if (locale.find('/') == std::string_view::npos)
      locale_ = detail::utf8_locale(std::string{locale.substr(0, locale.find('.'))});
    if (!locale_) locale_ = detail::utf8_locale();
    if (!locale_) fail("this machine has neither the locale ", Quoted{locale}, " nor C.UTF-8");
  }

  char32_t upper(char32_t code) const { return detail::change_case(locale_, code, true); }
  char32_t lower(char32_t code) const { return detail::change_case(locale_, code, false); }

 private:
  detail::Locale locale_;
};

}  // namespace tenon
