#pragma once

#include <tenon/compute/movement/strided_copy.hpp>
#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// Lets a channels-last routine serve a channels-first node, by transposing through scratch.
class LayoutAdapter {
 public:
  LayoutAdapter(PlanContext& node, ImageLayout layout)
      : transposes_{layout == ImageLayout::channels_first} {
    if (!transposes_) return;
    const Shape& x = node.shape(0);
    const Shape& y = node.output_shape(0);
    constexpr std::array<Index, 3> swap{0, 2, 1};
    transpose_x_ = compute::StridedCopy::transposing(node.input_type(0),
                                                     {x[0], x[1], x.count(2, x.rank())}, swap);
    transpose_y_ = compute::StridedCopy::transposing(node.output_type(0),
                                                     {y[0], y.count(2, y.rank()), y[1]}, swap);
    x_ = node.scratch<std::byte>(node.input_type(0).bytes(x.count()));
    y_ = node.scratch<std::byte>(node.output_type(0).bytes(y.count()));
  }

  template <class X, class Y, class Routine>
  void operator()(RunContext& context, const X* x, Y* y, const Routine& routine) const {
    if (!transposes_) return routine(x, y);
    transpose_x_(context.threads(), x, context.scratch(x_));
    routine(reinterpret_cast<const X*>(context.scratch(x_)),
            reinterpret_cast<Y*>(context.scratch(y_)));
    transpose_y_(context.threads(), context.scratch(y_), y);
  }

 private:
  bool transposes_;
  compute::StridedCopy transpose_x_;
  compute::StridedCopy transpose_y_;
  Scratch<std::byte> x_;
  Scratch<std::byte> y_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
