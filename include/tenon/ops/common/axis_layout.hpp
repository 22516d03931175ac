#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// A tensor as [outer, length, inner] around one axis.
struct AxisLayout {
  AxisLayout(const Shape& shape, Index unchecked_axis)
      : axis{checked_axis(unchecked_axis, shape.rank())},
        outer{shape.count(0, axis)},
        length{shape[axis]},
        inner{shape.count(axis + 1, shape.rank())} {}

  // A line is the elements that differ only along the axis. They are `inner` apart.
  Index lines() const { return outer * inner; }
  Index line_start(Index line) const { return line / inner * length * inner + line % inner; }

  Index axis;
  Index outer;
  Index length;
  Index inner;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
