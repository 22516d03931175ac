#pragma once

#include <tenon/kernel/node_view.hpp>

namespace tenon {

// Names a piece of working memory, which `RunContext::scratch` turns into a pointer.
template <class T>
struct Scratch {
  Index offset = 0;
};

// What a kernel's `plan` is given, once for each new set of shapes: the shapes and strides of the
// arguments, and the means to reserve scratch memory.
class PlanContext : public ShapedNode {
 public:
  PlanContext(const Schema& schema, const Attributes& attributes, detail::Slots slots, int threads)
      : ShapedNode{schema, attributes, slots}, threads_{threads} {}

  const Shape& output_shape(Index i) const { return *slots().outputs()[i].shape; }

  // The strides of input `i`, in elements. They are dense unless the input is `Arg::strided` or is
  // appended to.
  Shape strides(Index i) const { return strides_of(slots().inputs()[i]); }
  // The strides of output `i`, in elements. They are dense unless the output is `Arg::strided` or
  // appends to an input.
  Shape output_strides(Index i) const { return strides_of(slots().outputs()[i]); }

  // Whether the output is carried state with spare capacity, such as a cache that grows in every
  // run.
  bool is_growing(Index output) const { return slots().outputs()[output].strides != nullptr; }

  // Says that the plan is valid for any shapes, strides and values of these inputs, and for the
  // output shapes that follow from them. The node is then not planned again while a cache grows.
  void accept_any_shape(std::initializer_list<int> inputs) {
    for (const int i : inputs) any_shape_ |= i >= 0 && i < 32 ? 1U << i : 0;
  }
  // The inputs given to `accept_any_shape`, as a bit mask.
  std::uint32_t inputs_of_any_shape() const { return any_shape_; }

  // How many threads the run will have.
  int threads() const { return threads_; }

  // Reserves `count` uninitialised, aligned elements for the length of each run.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  Scratch<T> scratch(Index count) {
    const Scratch<T> piece{scratch_bytes_};
    const Index bytes = round_up(checked_multiply(count, sizeof(T)), buffer_alignment);
    scratch_bytes_ = checked_add(scratch_bytes_, bytes);
    return piece;
  }

  // The total that `scratch` has reserved so far.
  Index scratch_bytes() const { return scratch_bytes_; }

  // Reports that each element of the first output takes `depth` multiply-adds in the plain
  // algorithm. See `report_operations`.
  void report_depth(Index depth) {
    report_operations(2.0 * static_cast<double>(output_shape(0).count()) *
                      static_cast<double>(depth));
  }
  // Adds to the arithmetic operations of one run, so that a profile can give the node's speed in
  // GFLOP/s and not only in bytes.
  void report_operations(double count) { operations_ += count; }
  double operations() const { return operations_; }

 private:
  static Shape strides_of(const detail::Slot& slot) {
    return slot.strides != nullptr ? *slot.strides : slot.shape->strides();
  }

  int threads_;
  std::uint32_t any_shape_ = 0;
  Index scratch_bytes_ = 0;
  double operations_ = 0;
};

}  // namespace tenon
