// Every refusal is a `tenon::Error`. A kernel says only what is wrong; its caller adds the node.
#pragma once

#include <new>
#include <stdexcept>
#include <tenon/core/text.hpp>

namespace tenon {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Work was stopped on request, or at its deadline.
class Cancelled : public Error {
 public:
  using Error::Error;
};

namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_error(
    std::initializer_list<TextPart> parts) {
  throw Error{concatenate(parts)};
}

// For use in a `catch (...)`: throws the same fault again, saying where it happened.
[[noreturn, gnu::cold, gnu::noinline]] inline void rethrow_in(const std::string& place) {
  try {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error{place + ": out of memory"};
  } catch (const std::exception& fault) {
    throw Error{place + ": " + fault.what()};
  }
}

// For the library's entry points, where no node or file is there to take the blame.
template <class Work>
auto reporting_out_of_memory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error{"out of memory"};
  }
}

}  // namespace detail

// Throws an `Error` whose message is the parts joined as by `text`.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  detail::throw_error({detail::TextPart{parts}...});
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
