// Turns a work-item's number into a position in each of up to four tensors.
#pragma once

#include <tenon/device/language.hpp>

namespace tenon::device::detail {

// Constant subscripts let the compiler keep the struct in registers or in parameter memory.
inline constexpr std::string_view walk_source = R"(
typedef struct { int inner_axes; int sizes[12]; int steps[13][4]; } Walk;

__attribute__((always_inline)) int4 walk(const Walk w, int item) {
  int4 at = {0, 0, 0, 0};
#define ADVANCE(steps, times) at.x += times * steps[0], at.y += times * steps[1], at.z += times * steps[2], at.w += times * steps[3]
#pragma unroll
  for (int axis = 0; axis < 12; ++axis) {
    if (axis >= w.inner_axes) break;
    const int position = (uint)item % w.sizes[axis];
    ADVANCE(w.steps[axis], position);
    item = (uint)item / w.sizes[axis];
  }
  ADVANCE(w.steps[12], item);
  return at;
}
)";

class Walk {
 public:
  using Steps = std::array<Index, 4>;

  static constexpr Index most_inner_axes = 12;  // as `walk_source` spells out

  Walk() = default;

  // One list of strides for each tensor.
  Walk(const Shape& shape, std::initializer_list<Shape> strides) {
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      Steps steps{};
      std::transform(strides.begin(), strides.end(), steps.begin(),
                     [&](const Shape& one) { return one[axis]; });
      add(shape[axis], steps);
    }
  }

  // Adds an axis inside those so far. Each axis costs a division, so contiguous ones are merged.
  Walk& add(Index size, const Steps& steps) {
    count_ = checked_multiply(count_, size);
    if (size == 1) return *this;
    const auto continues = [&](Index outer, Index inner) { return outer == inner * size; };
    if (!axes_.empty() && std::equal(axes_.back().steps.begin(), axes_.back().steps.end(),
                                     steps.begin(), continues)) {
      axes_.back() = {axes_.back().size * size, steps};
    } else {
      axes_.push_back({size, steps});
    }
    return *this;
  }

  Index count() const { return count_; }

  // The innermost axis comes first. The outermost needs no size, and has the last row of steps.
  struct Argument {
    std::int32_t inner_axes;
    std::array<std::int32_t, most_inner_axes> sizes;
    std::array<std::array<std::int32_t, 4>, most_inner_axes + 1> steps;
  };

  Argument argument() const {
    if (std::ssize(axes_) > most_inner_axes + 1)
      fail("the tensors have too many dimensions for a device");
    Argument result{to_int(std::max<Index>(std::ssize(axes_) - 1, 0)), {}, {}};
    for (Index i = 0; i < std::ssize(axes_); ++i) {
      const Index place = i == 0 ? most_inner_axes : result.inner_axes - i;
      if (i > 0) result.sizes[place] = to_int(axes_[i].size);
      std::transform(axes_[i].steps.begin(), axes_[i].steps.end(), result.steps[place].begin(),
                     to_int);
    }
    return result;
  }

 private:
  struct Axis {
    Index size;
    Steps steps;
  };

  std::vector<Axis> axes_;
  Index count_ = 1;
};

// For a kernel whose work-items do not work together.
inline constexpr Index plain_group = 64;

}  // namespace tenon::device::detail
