// A carried state that grows, as a key-value cache does, is kept with spare room along its growing
// axis. A run then writes only what is new.
#pragma once

#include <bit>
#include <tenon/core/tensor.hpp>

namespace tenon::detail {

// The axis along which a state has grown, or -1. An empty state may have zeros on several axes, and
// then `stated` decides. It counts from the end if it is negative.
inline int growing_axis(const Shape& before, const Shape& after, Index stated) {
  if (before.rank() != after.rank() || before == after) return -1;
  if (stated < 0) stated += before.rank();
  if (stated >= 0 && stated < before.rank() && before[stated] == 0) return static_cast<int>(stated);
  const Index* found = std::find(before.begin(), before.end(), 0);
  if (found == before.end())
    found = std::mismatch(before.begin(), before.end(), after.begin()).first;
  return static_cast<int>(found - before.begin());
}

// How a standalone tensor is laid out.
struct Capacity {
  static constexpr int none = -2;
  // Dense now, but the output that extends it should get spare room.
  static constexpr int wanted = -1;

  int axis = none;
  Index size = 0;  // along the axis

  bool operator==(const Capacity&) const = default;

  bool is_spare() const { return axis >= 0; }

  // The layout for a state of this length: this one, if that fits.
  Capacity grown(int along, Index length) const {
    constexpr Index least = 32;
    if (axis == along && length <= size) return *this;
    // More tokens follow a prompt, so even the first layout has room to spare.
    const Index wanted_size = std::max(checked_add(length, length / 4), least);
    return {along, static_cast<Index>(std::bit_ceil<std::uint64_t>(wanted_size))};
  }

  Shape of(Shape shape) const {
    if (is_spare()) shape[axis] = size;
    return shape;
  }

  void copy_out(const Tensor& spaced, Tensor& dense) const {
    const Shape& shape = spaced.shape();
    dense.reset(spaced.type(), shape);
    const Index length = spaced.type().bytes(shape.count(axis, shape.rank()));
    const Index stride = spaced.type().bytes(of(shape).count(axis, shape.rank()));
    for (Index slab = 0; slab < shape.count(0, axis) && length > 0; ++slab) {
      std::memcpy(static_cast<std::byte*>(dense.mutable_data()) + slab * length,
                  static_cast<const std::byte*>(spaced.data()) + slab * stride, length);
    }
  }
};

}  // namespace tenon::detail
