#pragma once

#include <tenon/compute/movement/copy_pieces.hpp>
#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/compute/movement/transpose.hpp>

namespace tenon::compute::inline TENON_ABI {
namespace detail {

// The walk's first input is the source, and its second the target.
template <class T>
void copy_rows(const Threads& threads, const StridedWalk& walk, const T* from, T* to) {
  const Index step = walk.step(0);
  const Index target_step = walk.step(1);
  walk.for_each_row(threads, [=](const StridedWalk::Row& row) {
    const T* source = from + row.inputs[0];
    T* target = to + row.inputs[1];
    const Index length = row.length;
    if (step == 1 && target_step == 1) {
      std::copy_n(source, length, target);
    } else if (step == 0 && target_step == 1) {
      fill_with(T{*source}, target, length);
    } else {
      for (Index i = 0; i < length; ++i) target[i * target_step] = source[i * step];
    }
  });
}

// For rows that are dense on both sides. The walk omits the last axis, to copy many at once.
inline void copy_dense_rows(const Threads& threads, const StridedWalk& walk, Index length,
                            Index element, const std::byte* from, std::byte* to) {
  walk.for_each_row(
      threads,
      [&](const StridedWalk::Row& row) {
        copy_pieces(from + row.inputs[0] * element, walk.step(0) * element,
                    to + row.inputs[1] * element, walk.step(1) * element, row.length,
                    length * element);
      },
      length);
}

// The source is dense along the axis `across`, and the target along the last.
template <class T>
void transpose_planes(const Threads& threads, const StridedWalk& walk, Index across, const T* from,
                      T* to) {
  const Shape& shape = walk.shape();
  const Index rows = shape[across];
  const Index columns = shape.back();
  const Index band = 16 * divide_up(256, columns);
  const Index bands = divide_up(rows, band);
  const Index row_stride = walk.strides(1)[across];
  const Index planes = shape.count() / (rows * columns);
  threads.for_ranges(planes * bands, band * columns, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % bands * band;
      const T* source = from + first;
      T* target = to + first * row_stride;
      for (Index axis = shape.rank() - 1, rest = task / bands; axis-- > 0;) {
        if (axis == across) continue;
        source += rest % shape[axis] * walk.strides(0)[axis];
        target += rest % shape[axis] * walk.strides(1)[axis];
        rest /= shape[axis];
      }
      transpose(source, walk.step(0), target, row_stride, std::min(band, rows - first), columns);
    }
  });
}

}  // namespace detail

TENON_DEFINE StridedCopy::StridedCopy(DataType type, const Shape& shape, const StridedView& source,
                                      const StridedView& target)
    : type_{type},
      source_first_{source.first},
      target_first_{target.first},
      walk_{shape, {source.strides, target.strides}} {
  const Index last = walk_.shape().rank() - 1;
  if (last == 0 || !type.is_plain() || type.bits() < 8 || walk_.step(0) != 1 ||
      walk_.step(1) != 1 || walk_.shape()[last] > 1024)
    return;
  piece_ = walk_.shape()[last];
  walk_ = {Shape{walk_.shape().dims(0, last)},
           {Shape{walk_.strides(0).dims(0, last)}, Shape{walk_.strides(1).dims(0, last)}}};
}

TENON_DEFINE StridedCopy StridedCopy::transposing(DataType type, const Shape& source, Ints order) {
  const Shape dense = source.strides();
  Shape shape;
  Shape strides;
  for (const Index axis : order) {
    shape.push_back(source[axis]);
    strides.push_back(dense[axis]);
  }
  return {type, shape, StridedView{strides}};
}

TENON_DEFINE void StridedCopy::operator()(const Threads& threads, const void* from,
                                          void* to) const {
  if (walk_.shape()[0] == 0) return;
  if (piece_ > 0) {
    const Index element = type_.bits() / 8;
    return detail::copy_dense_rows(threads, walk_, piece_, element,
                                   static_cast<const std::byte*>(from) + source_first_ * element,
                                   static_cast<std::byte*>(to) + target_first_ * element);
  }
  const Shape& strides = walk_.strides(0);
  const Index across = std::find(strides.begin(), strides.end(), 1) - strides.begin();
  const bool transposes = across < strides.rank() - 1 && walk_.step(0) > 1 && walk_.step(1) == 1;
  with_element_size(type_, [&]<class T>(T*) {
    const T* source = static_cast<const T*>(from) + source_first_;
    T* target = static_cast<T*>(to) + target_first_;
    if (transposes) return detail::transpose_planes(threads, walk_, across, source, target);
    detail::copy_rows(threads, walk_, source, target);
  });
}

}  // namespace tenon::compute::inline TENON_ABI
