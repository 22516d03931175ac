// Visits a dense output row by row, following up to three strided inputs. It knows no element
// type, so broadcasting and its threading compile once for all operators.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/shape.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

class StridedWalk {
 public:
  static constexpr int max_inputs = 3;

  // A stretch of the output, and where each input's part of it starts. All count elements.
  struct Row {
    std::array<Index, max_inputs> inputs;
    Index output;
    Index length;
  };

  StridedWalk() = default;

  // Each input has one stride per axis of `shape`. Axes that all can cross in one step are merged.
  StridedWalk(const Shape& shape, std::initializer_list<Shape> strides);

  // Inputs of these shapes, broadcast to `output`. Their steps are then 0 or 1.
  static StridedWalk broadcasting(const Shape& output, const Shape& a, const Shape& b = {},
                                  const Shape& c = {});

  // The merged axes, of which there is at least one.
  const Shape& shape() const { return shape_; }
  const Shape& strides(int input) const { return strides_[input]; }

  // An input's stride along a row.
  Index step(int input) const { return strides_[input].back(); }

  // `cost` is per element, as for `Threads::for_ranges`.
  void for_each_row(const Threads& threads, FunctionRef<void(const Row&)> body,
                    Index cost = 1) const;

 private:
  void walk(Index begin, Index end, FunctionRef<void(const Row&)> body) const;

  Shape shape_;
  std::array<Shape, max_inputs> strides_;
  Index count_ = 0;
};

// Applies a routine shaped like `ZipRow` over a walk of two inputs.
template <class A, class B, class Y>
void zip(const Threads& threads, const StridedWalk& walk,
         void (*routine)(const A*, Index, const B*, Index, Y*, Index), const A* a, const B* b,
         Y* y) {
  const Index a_step = walk.step(0);
  const Index b_step = walk.step(1);
  // For a short row, the walk would take longer than the work.
  if (const Shape& shape = walk.shape(); shape.rank() == 1 && shape[0] > 0 && shape[0] <= 4096)
    return routine(a, a_step, b, b_step, y, shape[0]);
  walk.for_each_row(threads, [&](const StridedWalk::Row& row) {
    routine(a + row.inputs[0], a_step, b + row.inputs[1], b_step, y + row.output, row.length);
  });
}

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/movement/strided_walk.ipp>
#endif
