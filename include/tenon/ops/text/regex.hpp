// Regular expressions are RE2's, as ONNX specifies. A program that uses this links `tenon::re2`.
#pragma once

#include <re2/re2.h>
#include <memory>
#include <string_view>
#include <tenon/core/build.hpp>
#include <tenon/core/error.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

using Regex = std::unique_ptr<const re2::RE2>;

inline Regex compile_regex(std::string_view pattern, bool takes_longest = false) {
  re2::RE2::Options options;
  options.set_log_errors(false);
  options.set_longest_match(takes_longest);
  auto regex =
      std::make_unique<const re2::RE2>(re2::StringPiece{pattern.data(), pattern.size()}, options);
  if (!regex->ok()) fail("the pattern is not one that RE2 takes: ", Quoted{regex->error()});
  return regex;
}

}  // namespace tenon::ops::inline TENON_ABI::detail
