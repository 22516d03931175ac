#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <optional>
#include <tenon/core/error.hpp>

namespace tenon::tests {

// The message of the `Error` that `work` throws, or nothing.
inline std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

inline std::optional<ErrorCode> code_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code();
  }
  return {};
}

}  // namespace tenon::tests

// Checks that `message` has `part` in it.
#define CHECK_SAYS(message, part) \
  CHECK(doctest::String{std::string{message}.c_str()} == doctest::Contains{part})

// Checks that the statement throws an `Error` that has `part` in its message.
#define CHECK_REFUSED(statement, part) \
  CHECK_SAYS(tenon::tests::error_of([&] { static_cast<void>(statement); }), part)
