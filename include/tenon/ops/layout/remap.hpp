// The work of Pad, Tile and CenterCropPad: a copy that maps output to input positions per axis.
#pragma once

#include <tenon/ops/common/elements.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class Remap {
 public:
  static constexpr Index outside = -1;

  // `source(axis, position)` is a position of the input, or `outside` for the fill value.
  Remap(const Shape& input, const Shape& output, FunctionRef<Index(Index, Index)> source) {
    const Shape strides = input.strides();
    // The trailing axes that stay as they are, and one more, make up a row.
    Index axis = output.rank();
    while (axis > 0 && runs_.size() == 1 && runs_[0].source == 0 &&
           row_ == input.count(axis, input.rank())) {
      --axis;
      runs_.clear();
      for (Index i = 0; i < output[axis]; ++i) add_run(source(axis, i), row_);
      row_ *= output[axis];
    }
    offsets_.resize(axis);
    while (axis-- > 0) {
      check_memory(output[axis], sizeof(Index));
      offsets_[axis].reserve(output[axis]);
      for (Index i = 0; i < output[axis]; ++i) {
        const Index from = source(axis, i);
        offsets_[axis].push_back(from == outside ? outside : from * strides[axis]);
      }
    }
  }

  // A null `fill` means zeros.
  void operator()(const Threads& threads, In<Any> x, const void* fill, Out<Any> y) const {
    compute::with_element_size(y.type(), [&]<class T>(T*) {
      const T filler = fill == nullptr ? T{} : T{*static_cast<const T*>(fill)};
      threads.for_ranges(y.size() / row_, row_, [&](Index begin, Index end) {
        const auto* from = reinterpret_cast<const T*>(x.data());
        T* to = reinterpret_cast<T*>(y.data()) + begin * row_;
        for (Index row = begin; row < end; ++row) {
          const Index first = row_source(row);
          for (const Run run : runs_) {
            if (first == outside || run.source == outside) {
              compute::fill_with(filler, to, run.length);
            } else if (run.length == 1) {
              *to = from[first + run.source];
            } else {
              std::copy_n(from + first + run.source, run.length, to);
            }
            to += run.length;
          }
        }
      });
    });
  }

 private:
  struct Run {
    Index source;
    Index length;
  };

  void add_run(Index position, Index length) {
    const Index source = position == outside ? outside : position * length;
    if (!runs_.empty() &&
        source == (runs_.back().source == outside ? outside
                                                  : runs_.back().source + runs_.back().length)) {
      runs_.back().length += length;
    } else {
      if (runs_.size() == runs_.capacity()) check_memory(2 * std::ssize(runs_), sizeof(Run));
      runs_.push_back({source, length});
    }
  }

  Index row_source(Index row) const {
    Index first = 0;
    for (auto axis = offsets_.rbegin(); axis != offsets_.rend(); row /= std::ssize(*axis++)) {
      const Index offset = (*axis)[row % std::ssize(*axis)];
      if (offset == outside) return outside;
      first += offset;
    }
    return first;
  }

  Index row_ = 1;
  std::vector<Run> runs_{{0, 1}};
  std::vector<std::vector<Index>> offsets_;  // for each axis before the row
};

// The axes that an optional list names, or else all of them.
inline Shape listed_or_all_axes(const std::optional<Shape>& listed, Index rank) {
  Shape axes;
  for (Index axis = 0; axis < rank && !listed; ++axis) axes.push_back(axis);
  if (!listed) return axes;
  [[maybe_unused]] const AxisSet distinct{listed->dims(), rank};
  for (const Index axis : *listed) axes.push_back(checked_axis(axis, rank));
  return axes;
}

}  // namespace tenon::ops::inline TENON_ABI::detail
