// A carried state that grows, as a key-value cache does, is kept with spare room along its growing
// axis. A run then writes only what is new.
#pragma once

#include <bit>
#include <tenon/core/tensor.hpp>

namespace tenon::detail {

// How a standalone tensor is laid out.
struct Capacity {
  static constexpr int none = -2;
  static constexpr int wanted = -1;  // dense, but what extends it should have room

  int axis = none;

  bool is_spare() const { return axis >= 0; }

  // It follows from the shape alone, so that the shape and the axis are key enough for a plan.
  Shape of(Shape shape) const {
    constexpr Index least = 32;
    if (is_spare())
      shape[axis] = static_cast<Index>(std::bit_ceil<std::uint64_t>(std::max(shape[axis], least)));
    return shape;
  }

  void copy_out(const Tensor& spaced, Tensor& dense) const {
    const Shape& shape = spaced.shape();
    dense.reset(spaced.type(), shape);
    const Index length = spaced.type().bytes(shape.count(axis, shape.rank()));
    const Index stride = spaced.type().bytes(of(shape).count(axis, shape.rank()));
    for (Index slab = 0; slab < shape.count(0, axis); ++slab) {
      std::memcpy(static_cast<std::byte*>(dense.mutable_data()) + slab * length,
                  static_cast<const std::byte*>(spaced.data()) + slab * stride, length);
    }
  }
};

}  // namespace tenon::detail
