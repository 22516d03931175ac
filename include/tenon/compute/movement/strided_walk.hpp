// Visits a dense output row by row, following up to three strided inputs. It knows no element
// type, so broadcasting and its threading compile once for all operators.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/core/shape.hpp>
#include <tenon/core/threads.hpp>

namespace tenon::compute::inline TENON_ABI {

// Visits a dense output row by row, with the matching offsets in up to three strided inputs.
class StridedWalk {
 public:
  static constexpr int max_inputs = 3;

  // A range of the output, and each input's offset for it. All are in elements.
  struct Row {
    std::array<Index, max_inputs> inputs;
    Index output;
    Index length;
  };

  StridedWalk() = default;

  // Each input has one stride per axis of `shape`. Axes that are contiguous in all are merged.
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

  // The elements of a broadcast input.
  struct Operand {
    const void* data = nullptr;
    Index element_bytes = 0;
    bool is_plain = true;

    Operand() = default;
    template <class T>
    Operand(const T* data)
        : data{data}, element_bytes{sizeof(T)}, is_plain{std::is_trivially_copyable_v<T>} {}
  };
  using Operands = std::array<Operand, max_inputs>;

  // A `Row` with addresses for its inputs, whose steps are still `step(input)`.
  struct Stretch {
    std::array<const void*, max_inputs> inputs;
    Index output;
    Index length;

    template <class T>
    const T* input(int i) const {
      return static_cast<const T*>(inputs[i]);
    }
  };

  // For a walk from `broadcasting`. A short row that is broadcast, such as a per-channel bias, is
  // tiled into a buffer, so that one call of `body` can cover many rows.
  void for_each_stretch(const Threads& threads, const Operands& operands,
                        FunctionRef<void(const Stretch&)> body) const;

 private:
  bool can_join_rows(const Operands& operands) const;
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
  walk.for_each_stretch(threads, {a, b}, [&](const StridedWalk::Stretch& part) {
    routine(part.input<A>(0), a_step, part.input<B>(1), b_step, y + part.output, part.length);
  });
}

}  // namespace tenon::compute::inline TENON_ABI

#ifndef TENON_LINKED_ISAS
#include <tenon/compute/movement/strided_walk.ipp>
#endif
