#pragma once

#include <tenon/ops/conv/sliding_window.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

// The positions of a sliding block in an image of any rank, from the attributes `dilations`, `pads`
// and `strides`.
class BlockGrid {
 public:
  BlockGrid(const NodeView& node, const Shape& image, const Shape& block)
      : image{image}, block{block} {
    const Index axes = image.rank();
    if (axes < 1 || block.rank() != axes || block.count() == 0 ||
        *std::min_element(image.begin(), image.end()) < 0)
      fail("a block of shape ", block, " does not suit an image of shape ", image);
    strides_ = SlidingWindow::list(node, "strides", axes, 1);
    dilations_ = SlidingWindow::list(node, "dilations", axes, 1);
    pads_ = SlidingWindow::list(node, "pads", 2 * axes, 0);
    for (Index i = 0; i < axes; ++i) {
      const Index room = checked_add(image[i], pads_[i] + pads_[axes + i]) - 1 -
                         checked_multiply(block[i] - 1, dilations_[i]);
      if (room < 0) fail("a block of shape ", block, " does not fit in an image of shape ", image);
      places.push_back(room / strides_[i] + 1);
    }
  }

  // The image coordinates of one element of the block, at one of its positions.
  Shape under(Index place, Index element) const {
    Shape point = image;
    for (Index i = image.rank(); i-- > 0; place /= places[i], element /= block[i])
      point[i] = place % places[i] * strides_[i] + element % block[i] * dilations_[i] - pads_[i];
    return point;
  }

  Shape image;
  Shape block;
  Shape places;

 private:
  Shape strides_;
  Shape dilations_;
  Shape pads_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
