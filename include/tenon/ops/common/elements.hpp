// For kernels that move elements of any type but the packed ones.
#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Fills with `*value`. If that is null, fills with zeros or empty strings.
[[gnu::noinline]] inline void fill_elements(DataType type, const void* value, void* to,
                                            Index count) {
  if (count == 0) return;
  if (value == nullptr && type.is_plain()) {
    std::memset(to, 0, type.bytes(count));
    return;
  }
  compute::with_element_size(type, [&]<class Element>(Element*) {
    compute::fill_with(value == nullptr ? Element{} : Element{*static_cast<const Element*>(value)},
                       static_cast<Element*>(to), count);
  });
}

// Copies a slice of `whole` along an axis into `part`, whose memory is reused.
inline void copy_part(const Tensor& whole, Index axis, Index first, Index length, bool keeps_axis,
                      Tensor& part) {
  Shape shape = whole.shape();
  const Shape strides = shape.strides();
  shape[axis] = length;
  Shape squeezed{shape.dims(0, axis)};
  squeezed.append(shape.dims(axis + 1, shape.rank()));
  part.reset(whole.type(), keeps_axis ? shape : squeezed);
  if (part.size() == 0) return;
  compute::StridedCopy{whole.type(), shape, {strides, first * strides[axis]}}(
      Threads{}, whole.data(), part.mutable_data());
}

inline Shape with_axis_inserted(const Shape& shape, Index axis, Index length) {
  const Index place = checked_axis(axis, shape.rank() + 1);
  Shape result{shape.dims(0, place)};
  result.push_back(length);
  result.append(shape.dims(place, shape.rank()));
  return result;
}

// Concatenates one or more tensors of one type along an axis, or with `is_new` stacks them.
inline void join_parts(std::span<const Tensor> parts, Index axis, bool is_new, Tensor& result) {
  const auto shape_of = [&](const Tensor& part) {
    return is_new ? with_axis_inserted(part.shape(), axis, 1) : part.shape();
  };
  Shape whole = shape_of(parts[0]);
  const Index joined = checked_axis(axis, whole.rank());
  whole[joined] = 0;
  for (const Tensor& part : parts) {
    Shape own = shape_of(part);
    if (own.rank() == whole.rank())
      own[joined] = whole[joined] = checked_add(whole[joined], own[joined]);
    if (own != whole)
      fail("cannot join ", parts[0], " and ", part, is_new ? " along a new axis " : " along axis ",
           axis);
  }
  result.reset(parts[0].type(), whole);
  void* to = result.mutable_data();
  StridedView place{whole.strides()};
  for (const Tensor& part : parts) {
    const Shape own = shape_of(part);
    if (part.size() > 0)
      compute::StridedCopy{part.type(), own, {own.strides()}, place}(Threads{}, part.data(), to);
    place.first += own[joined] * place.strides[joined];
  }
}

}  // namespace tenon::ops::inline TENON_ABI::detail
