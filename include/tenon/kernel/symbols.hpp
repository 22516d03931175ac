// Dimensions that are not known until a run. While a session is built, a `Shape` may hold symbols
// in their place. Two dimensions with the same symbol are equal in every run.
#pragma once

#include <optional>
#include <tenon/core/shape.hpp>

namespace tenon {

// A dimension of which nothing is known. It is not even equal to another `unknown_dim`.
inline constexpr Index unknown_dim = INT64_MIN / 2;

// Whether a dimension is a symbol, or `unknown_dim`.
constexpr bool is_symbol(Index dim) { return dim >= unknown_dim && dim < unknown_dim / 2; }

// Whether any of the dimensions is a symbol, or `unknown_dim`.
inline bool has_symbols(Ints dims) { return std::any_of(dims.begin(), dims.end(), is_symbol); }

// The product of dimensions that may be symbols.
inline Index symbolic_count(Ints dims) {
  Index product = 1;
  for (const Index dim : dims) {
    if (dim == 1) continue;
    const bool is_open = is_symbol(dim) || is_symbol(product);
    product = product == 1 ? dim : is_open ? unknown_dim : checked_multiply(product, dim);
  }
  return product;
}

// `broadcast`, for shapes that may hold symbols.
inline Shape symbolic_broadcast(const Shape& a, const Shape& b) {
  if (!has_symbols(a.dims()) && !has_symbols(b.dims())) return broadcast(a, b);
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (Index axis = 0; axis < shorter.rank(); ++axis) {
    Index& dim = result[result.rank() - shorter.rank() + axis];
    const Index other = shorter[axis];
    if (other == 1 || other == dim) continue;
    // Either of two different symbols may turn out to be 1.
    if (dim == 1 || is_symbol(dim)) dim = is_symbol(dim) && is_symbol(other) ? unknown_dim : other;
  }
  return result;
}

namespace detail {

// What is known of a value before any run.
struct SymbolicValue {
  std::optional<Shape> shape{};     // none if even the rank is unknown
  std::optional<Shape> elements{};  // of a short list of int64, such as a shape
  Index least_rank = 0;

  bool operator==(const SymbolicValue&) const = default;
};

// Thrown through a shape rule that asks for what only a run can tell.
struct NotKnownYet {};

}  // namespace detail

}  // namespace tenon
