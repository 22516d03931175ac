// Helpers for tensors whose elements are not contiguous.
#pragma once

#include <optional>
#include <tenon/core/shape.hpp>

namespace tenon {

// Describes a tensor as a view of another's elements.
struct StridedView {
  Shape strides;    // in elements; a stride may be zero or negative
  Index first = 0;  // the position of the view's first element in the source
};

// Whether the strides are those of a contiguous row-major tensor. Axes of size 1 are ignored.
inline bool is_dense(const Shape& shape, const Shape& strides) {
  Index expected = 1;
  for (Index axis = shape.rank(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

namespace detail {

// The strides that reshape a non-empty strided tensor without a copy. There are none if a new axis
// would span elements that are not evenly spaced.
inline std::optional<Shape> reshaped_strides(const Shape& source, const Shape& strides,
                                             const Shape& target) {
  Shape result = target;
  Index next = source.rank();
  // The evenly spaced elements that are taken from the source, but not yet given to an axis.
  Index length = 1;
  Index step = 1;
  for (Index axis = target.rank(); axis-- > 0;) {
    while (length % target[axis] != 0) {
      if (source[--next] == 1) continue;
      if (length == 1) step = strides[next];
      if (strides[next] != step * length) return std::nullopt;
      length *= source[next];
    }
    result[axis] = step;
    step *= target[axis];
    length /= target[axis];
  }
  return result;
}

}  // namespace detail

}  // namespace tenon
