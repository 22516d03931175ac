#pragma once

#include <tenon/compute/strided_copy.hpp>

namespace tenon::compute::inline TENON_ABI {
namespace detail {

template <class T>
void copy_rows(const Threads& threads, const StridedWalk& walk, const T* from, T* to) {
  const Index step = walk.step(0);
  walk.for_each_row(threads, [&](const StridedWalk::Row& row) {
    const T* source = from + row.inputs[0];
    T* target = to + row.output;
    const Index length = row.length;
    if (step == 1) {
      std::copy_n(source, length, target);
    } else {
      for (Index i = 0; i < length; ++i) target[i] = source[i * step];
    }
  });
}

// The last two axes swap. Going a band of rows at a time uses each cache line whole.
template <class T>
void transpose_planes(const Threads& threads, const StridedWalk& walk, const T* from, T* to) {
  constexpr Index band = 16;
  const Shape& shape = walk.shape();
  const Index planar = shape.rank() - 2;
  const Index rows = shape[planar];
  const Index columns = shape.back();
  const Index step = walk.step(0);
  const Index bands = divide_up(rows, band);
  threads.for_ranges(shape.count(0, planar) * bands, band * columns, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index plane = task / bands;
      const Index first = task % bands * band;
      const Index height = std::min(band, rows - first);
      const T* source = from + first;
      for (Index axis = planar, rest = plane; axis-- > 0; rest /= shape[axis]) {
        source += rest % shape[axis] * walk.strides(0)[axis];
      }
      T* target = to + (plane * rows + first) * columns;
      for (Index left = 0; left < columns; left += band) {
        const Index right = std::min(left + band, columns);
        const Index stride = step;
        for (Index r = 0; r < height; ++r) {
          T* line = target + r * columns;
          for (Index c = left; c < right; ++c) line[c] = source[c * stride + r];
        }
      }
    }
  });
}

}  // namespace detail

TENON_DEFINE StridedCopy StridedCopy::transposing(DataType type, const Shape& source, Ints order) {
  const Shape dense = source.strides();
  Shape shape;
  Shape strides;
  for (const Index axis : order) {
    shape.push_back(source[axis]);
    strides.push_back(dense[axis]);
  }
  return {type, shape, strides};
}

TENON_DEFINE void StridedCopy::operator()(const Threads& threads, const void* from,
                                          void* to) const {
  const Index rank = walk_.shape().rank();
  const bool transposes = rank >= 2 && walk_.step(0) > 1 && walk_.strides(0)[rank - 2] == 1;
  with_element_size(type_, [&]<class T>(T*) {
    const auto copy = transposes ? detail::transpose_planes<T> : detail::copy_rows<T>;
    copy(threads, walk_, static_cast<const T*>(from) + first_, static_cast<T*>(to));
  });
}

}  // namespace tenon::compute::inline TENON_ABI
