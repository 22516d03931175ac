#pragma once

#include <tenon/compute/movement/copy_pieces.hpp>
#include <tenon/compute/movement/strided_walk.hpp>

namespace tenon::compute::inline TENON_ABI {

TENON_DEFINE StridedWalk::StridedWalk(const Shape& shape, std::initializer_list<Shape> strides)
    : count_{shape.count()} {
  const auto stride = [&](int input, Index axis) {
    return input < std::ssize(strides) ? strides.begin()[input][axis] : 0;
  };
  for (Index axis = 0; axis < shape.rank() && count_ > 0; ++axis) {
    if (shape[axis] == 1) continue;
    bool merges = shape_.rank() > 0;
    for (int i = 0; merges && i < max_inputs; ++i)
      merges = step(i) == stride(i, axis) * shape[axis];
    if (!merges) {
      shape_.push_back(1);
      for (Shape& own : strides_) own.push_back(0);
    }
    const Index last = shape_.rank() - 1;
    shape_[last] *= shape[axis];
    for (int i = 0; i < max_inputs; ++i) strides_[i][last] = stride(i, axis);
  }
  if (shape_.rank() == 0) {
    shape_ = {count_};
    strides_.fill({1});
  }
}

TENON_DEFINE StridedWalk StridedWalk::broadcasting(const Shape& output, const Shape& a,
                                                   const Shape& b, const Shape& c) {
  return {
      output,
      {broadcast_strides(a, output), broadcast_strides(b, output), broadcast_strides(c, output)}};
}

TENON_DEFINE void StridedWalk::for_each_row(const Threads& threads,
                                            FunctionRef<void(const Row&)> body, Index cost) const {
  threads.for_ranges(count_, cost, [&](Index begin, Index end) { walk(begin, end, body); });
}

namespace detail {
inline constexpr Index repeated_row_bytes = 4096;
}  // namespace detail

TENON_DEFINE bool StridedWalk::can_join_rows(const Operands& operands) const {
  const Index last = shape_.rank() - 1;
  if (shape_[last - 1] < 16) return false;
  for (int i = 0; i < max_inputs; ++i) {
    const Index row_stride = strides_[i][last - 1];
    const bool repeats = row_stride == 0 && operands[i].is_plain &&
                         shape_[last] <= detail::repeated_row_bytes / 4 /
                                             std::max<Index>(operands[i].element_bytes, 4);
    if (row_stride != step(i) * shape_[last] && !repeats) return false;
  }
  return true;
}

TENON_DEFINE void StridedWalk::for_each_stretch(const Threads& threads, const Operands& operands,
                                                FunctionRef<void(const Stretch&)> body) const {
  const auto stretch_of = [&](const Row& row) {
    Stretch stretch{{}, row.output, row.length};
    for (int i = 0; i < max_inputs; ++i)
      stretch.inputs[i] = static_cast<const std::byte*>(operands[i].data) +
                          row.inputs[i] * operands[i].element_bytes;
    return stretch;
  };
  if (count_ == 0 || shape_.rank() == 1 || shape_.back() > detail::repeated_row_bytes)
    return for_each_row(threads, [&](const Row& row) { body(stretch_of(row)); });

  const Index last = shape_.rank() - 1;
  const Index length = shape_[last];
  const Index height = shape_[last - 1];
  const bool joins = can_join_rows(operands);
  const auto repeats = [&](int i) { return joins && step(i) != 0 && strides_[i][last - 1] == 0; };
  Index most_rows = joins ? height / 4 : 1;
  std::array<Index, max_inputs> advances{};
  for (int i = 0; i < max_inputs; ++i) {
    if (repeats(i))
      most_rows =
          std::min(most_rows, detail::repeated_row_bytes / (length * operands[i].element_bytes));
  }
  for (int i = 0; i < max_inputs; ++i)
    advances[i] = most_rows * strides_[i][last - 1] * operands[i].element_bytes;
  threads.for_ranges(count_ / length, length, [&](Index begin, Index end) {
    alignas(64) std::byte copies[max_inputs][detail::repeated_row_bytes];
    for (Index stop = 0; begin < end; begin = stop) {
      stop = std::min(end, round_up(begin + 1, height));
      Stretch stretch{};
      walk(begin * length, (begin + 1) * length,
           [&](const Row& row) { stretch = stretch_of(row); });
      for (int i = 0; i < max_inputs; ++i) {
        if (!repeats(i)) continue;
        const Index bytes = length * operands[i].element_bytes;
        copy_pieces(std::exchange(stretch.inputs[i], copies[i]), 0, copies[i], bytes, most_rows,
                    bytes);
      }
      for (Index row = begin;; row += most_rows) {
        stretch.length = std::min(most_rows, stop - row) * length;
        body(stretch);
        if (row + most_rows >= stop) break;
        stretch.output += stretch.length;
#pragma GCC unroll 3
        for (int i = 0; i < max_inputs; ++i)
          stretch.inputs[i] = stretch.input<std::byte>(i) + advances[i];
      }
    }
  });
}

TENON_DEFINE void StridedWalk::walk(Index begin, Index end,
                                    FunctionRef<void(const Row&)> body) const {
  const Index last = shape_.rank() - 1;
  std::array<Index, max_rank> position{};
  Row row{{}, begin, 0};
  const auto advance = [&](Index axis, Index distance) {
    position[axis] += distance;
    for (int i = 0; i < max_inputs; ++i) row.inputs[i] += distance * strides_[i][axis];
  };
  for (Index axis = last, rest = begin; rest > 0; rest /= shape_[axis--])
    advance(axis, rest % shape_[axis]);
  while (true) {
    row.length = std::min(shape_[last] - position[last], end - row.output);
    body(row);
    row.output += row.length;
    if (row.output == end) return;
    advance(last, -position[last]);
    Index axis = last - 1;
    for (; position[axis] + 1 == shape_[axis]; --axis) advance(axis, -position[axis]);
    advance(axis, 1);
  }
}

}  // namespace tenon::compute::inline TENON_ABI
