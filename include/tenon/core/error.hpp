// Every refusal is a `tenon::Error`. A kernel says only what is wrong; its caller adds the node.
#pragma once

#include <new>
#include <optional>
#include <stdexcept>
#include <tenon/core/text.hpp>

namespace tenon {

// The kind of a fault, for a program that treats some kinds in their own way.
enum class ErrorCode : std::uint8_t {
  invalid_argument,  // an input, an option or a call is wrong
  invalid_model,
  unsupported,  // the model needs an operator or a type that this engine lacks
  file,         // one cannot be read or written
  out_of_memory,
  cancelled,
  provider,          // a device or its driver has failed
  invalid_operator,  // an operator's or a pass's own code has broken a rule
};

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  Error(ErrorCode code, const std::string& message) : runtime_error{message}, code_{code} {}

  ErrorCode code() const { return code_.value_or(ErrorCode::invalid_argument); }

  // Gives a code to an error that was thrown without one. The same check may fail on a model or on
  // an input, and only a caller knows which it was.
  void classify(ErrorCode code) { code_ = code_.value_or(code); }

  // The same fault, with `place` in front of the message.
  Error in(const std::string& place) const {
    Error located{place + ": " + what()};
    located.code_ = code_;
    return located;
  }

 private:
  std::optional<ErrorCode> code_;
};

// Work was stopped on request, or at its deadline.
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

// For use in a `catch (...)`: throws the same fault again, saying where it happened.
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

// For the library's entry points, where no node or file is there to take the blame.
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

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  detail::throw_error(code, {detail::TextPart{parts}...});
}

// Arithmetic on sizes that come from a model or a feed.
inline Index checked_add(Index a, Index b) {
  Index sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size overflows: ", a, " + ", b);
  return sum;
}

inline Index checked_multiply(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size overflows: ", a, " * ", b);
  return product;
}

// For a >= 0 and b > 0.
constexpr Index divide_up(Index a, Index b) { return a / b + (a % b == 0 ? 0 : 1); }

inline Index round_up(Index a, Index multiple) {
  return checked_multiply(divide_up(a, multiple), multiple);
}

}  // namespace tenon
