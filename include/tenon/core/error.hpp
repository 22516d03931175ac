// Every failure is a `tenon::Error`. A kernel says only what is wrong; its caller adds the node.
#pragma once

#include <new>
#include <optional>
#include <stdexcept>
#include <tenon/core/text.hpp>

namespace tenon {

// The kind of an `Error`, for a program that handles some kinds differently.
enum class ErrorCode : std::uint8_t {
  invalid_argument,  // an input, an option or a call is wrong
  invalid_model,     // the model is malformed or inconsistent
  unsupported,       // the model needs an operator or a type that this engine lacks
  file,              // a file cannot be read or written
  out_of_memory,     // an allocation failed, or would pass the memory limit
  cancelled,         // the work was cancelled, or passed its deadline
  provider,          // a device or its driver has failed
  invalid_operator,  // an operator's or a pass's own code has broken a rule
};

// The exception that tenon throws: a message and an `ErrorCode`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(ErrorCode code, const std::string& message) : runtime_error{message}, code_{code} {}

  // The kind of error. It is `invalid_argument` if none was given.
  ErrorCode code() const { return code_.value_or(ErrorCode::invalid_argument); }

  // Gives a code to an error that was thrown without one. The same check may fail on a model or on
  // an input, and only a caller knows which it was.
  void classify(ErrorCode code) { code_ = code_.value_or(code); }

  // A copy of this error, with `place` in front of the message.
  Error in(const std::string& place) const {
    Error located{place + ": " + what()};
    located.code_ = code_;
    return located;
  }

 private:
  std::optional<ErrorCode> code_;
};

// Thrown when work is stopped on request, or at its deadline.
class Cancelled : public Error {
 public:
  explicit Cancelled(const std::string& message) : Error{ErrorCode::cancelled, message} {}
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(
    std::initializer_list<TextPart> parts) {
  throw Error{concatenate(parts)};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(
    ErrorCode code, std::initializer_list<TextPart> parts) {
  throw Error{code, concatenate(parts)};
}

// For use in a `catch (...)`: rethrows the exception as an `Error` that says where it happened.
[[noreturn, gnu::cold, gnu::noinline]] inline void rethrow_in(const std::string& place) {
  try {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& fault) {
    throw fault.in(place);
  } catch (const std::bad_alloc&) {
    throw Error{ErrorCode::out_of_memory, place + ": out of memory"};
  } catch (const std::exception& fault) {
    throw Error{place + ": " + fault.what()};
  }
}

// Runs `work`, and gives `code` to any error that has none.
template <class Work>
auto classified_as(ErrorCode code, const Work& work) {
  try {
    return work();
  } catch (Error& fault) {
    fault.classify(code);
    throw;
  }
}

// Turns `std::bad_alloc` into an `Error` at the library's entry points, where there is no node or
// file to name.
template <class Work>
auto reporting_out_of_memory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error{ErrorCode::out_of_memory, "out of memory"};
  }
}

}  // namespace detail

// Throws an `Error` whose message is the parts joined as by `text`.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  detail::throw_error({detail::TextPart{parts}...});
}

// Throws an `Error` with this code, whose message is the parts joined as by `text`.
template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  detail::throw_error(code, {detail::TextPart{parts}...});
}

// Adds sizes that come from a model or an input, and throws on overflow.
inline Index checked_add(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size overflows: ", a, " + ", b);
  return sum;
}

// Multiplies sizes that come from a model or an input, and throws on overflow.
inline Index checked_multiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size overflows: ", a, " * ", b);
  return product;
}

// a / b, rounded up, for a >= 0 and b > 0.
constexpr Index divide_up(Index a, Index b) { return a / b + (a % b == 0 ? 0 : 1); }

// The least multiple of `multiple` that is at least `a`. Throws on overflow.
inline Index round_up(Index a, Index multiple) {
  return checked_multiply(divide_up(a, multiple), multiple);
}

}  // namespace tenon
