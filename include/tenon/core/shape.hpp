#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <tenon/core/error.hpp>

#ifndef TENON_MAX_RANK
#define TENON_MAX_RANK 12
#endif

namespace tenon {

// The most dimensions that a tensor may have. They are stored inline, so that a shape never
// allocates. Every translation unit of a program must have the same TENON_MAX_RANK.
inline constexpr Index max_rank = TENON_MAX_RANK;
static_assert(max_rank >= 12 && max_rank <= 32, "TENON_MAX_RANK must be from 12 to 32");

// A view of a list of integers, such as dimensions or axes.
using Ints = std::span<const Index>;

// The dimensions of a dense, row-major tensor. A scalar has none.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<Index> dims) { append({dims.begin(), dims.size()}); }
  explicit Shape(Ints dims) { append(dims); }

  // A shape of `rank` dimensions that all equal `dim`.
  static Shape filled(Index rank, Index dim) {
    Shape shape;
    for (Index axis = 0; axis < rank; ++axis) shape.push_back(dim);
    return shape;
  }

  Index rank() const { return rank_; }
  Index operator[](Index axis) const { return dims_[axis]; }
  Index& operator[](Index axis) { return dims_[axis]; }
  Index back() const { return dims_[rank_ - 1]; }
  const Index* begin() const { return dims_.data(); }
  const Index* end() const { return dims_.data() + rank_; }
  Ints dims() const { return {begin(), end()}; }
  // The dimensions of the axes in [first, last).
  Ints dims(Index first, Index last) const { return {begin() + first, begin() + last}; }

  // Adds a last dimension. Throws if that would pass `max_rank`.
  void push_back(Index dim) {
    if (rank_ == max_rank) fail("a tensor may have at most ", max_rank, " dimensions");
    dims_[rank_++] = dim;
  }
  void append(Ints dims) {
    for (const Index dim : dims) push_back(dim);
  }

  // The number of elements. Throws if a dimension is negative or the product of the nonzero ones
  // overflows, so once it has succeeded, any of the dimensions can be multiplied safely.
  Index count() const { return count(0, rank_); }
  // The product of the dimensions of the axes in [first, last), with the same checks.
  Index count(Index first, Index last) const {
    Index product = 1;
    bool empty = false;
    for (const Index dim : dims(first, last)) {
      if (dim < 0) fail("shape ", dims(), " has a negative dimension");
      if (dim == 0) {
        empty = true;
      } else if (__builtin_mul_overflow(product, dim, &product)) {
        fail("shape ", dims(), " has too many elements");
      }
    }
    return empty ? 0 : product;
  }

  // The distance, in elements, between neighbours along each axis.
  Shape strides() const {
    Shape result = *this;
    Index stride = 1;
    for (Index axis = rank_; axis-- > 0;) {
      result[axis] = stride;
      stride *= dims_[axis];
    }
    return result;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  Index rank_ = 0;
  std::array<Index, max_rank> dims_{};
};

// Appends the dimensions, as in "[2, 3]".
inline void append_text(std::string& out, const Shape& shape) { append_text(out, shape.dims()); }

// Turns an axis in [-rank, rank) into one in [0, rank). Throws for any other.
inline Index checked_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank) {
    fail("expected an axis in [", -rank, ", ", rank - 1, "], found ", axis);
  }
  return axis < 0 ? axis + rank : axis;
}

// Turns an index in [-size, size) into one in [0, size). Throws for any other.
inline Index checked_index(Index index, Index size) {
  if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size)) [[likely]]
    return index;
  if (index < -size || index >= size)
    fail("index ", index, " is out of range for an axis of size ", size);
  return index + size;
}

// A set of axes, each named at most once.
class AxisSet {
 public:
  AxisSet() = default;
  // Resolves negative axes. Throws if an axis is out of range or named twice.
  AxisSet(Ints axes, Index rank) {
    if (rank > max_rank) fail("a tensor may have at most ", max_rank, " dimensions");
    for (const Index axis : axes) {
      const Index position = checked_axis(axis, rank);
      if (contains(position)) fail("axis ", position, " is named twice in ", axes);
      insert(position);
    }
  }

  bool contains(Index axis) const { return ((bits_ >> axis) & 1U) != 0; }
  void insert(Index axis) { bits_ |= 1U << axis; }

 private:
  unsigned bits_ = 0;
};

// The shape that `a` and `b` broadcast to, by NumPy's rule. Throws if there is none.
inline Shape broadcast(const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  const Index skipped = result.rank() - shorter.rank();
  for (Index axis = 0; axis < shorter.rank(); ++axis) {
    Index& dim = result[skipped + axis];
    if (dim == 1) {
      dim = shorter[axis];
    } else if (shorter[axis] != 1 && shorter[axis] != dim) {
      fail("shapes ", a, " and ", b, " do not broadcast together");
    }
  }
  return result;
}

// The strides that read a strided `source` as if it had been broadcast to `target`.
inline Shape broadcast_strides(const Shape& source, const Shape& strides, const Shape& target) {
  Shape result = Shape::filled(target.rank() - source.rank(), 0);
  for (Index axis = 0; axis < source.rank(); ++axis)
    result.push_back(source[axis] == 1 ? 0 : strides[axis]);
  return result;
}

// The strides that read a dense `source` as if it had been broadcast to `target`.
inline Shape broadcast_strides(const Shape& source, const Shape& target) {
  return broadcast_strides(source, source.strides(), target);
}

}  // namespace tenon
