#pragma once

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
