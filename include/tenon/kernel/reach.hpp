// A plan runs a chain of nodes a band of lines at a time, so that what passes between them stays in
// the cache. An operator that is `Trait::elementwise` takes part as it is. Any other kernel can,
// with
//
//   std::optional<Reach> reach(const BandContext& node) const;
//
// It is then planned and run on pieces of its arguments, and must give the same bits for them.
#pragma once

#include <tenon/kernel/plan_context.hpp>
#include <vector>

namespace tenon {

// What a kernel's `reach` is given: the node with its full shapes, and how it would be cut. A band
// covers one index of each output axis before `axis`, a range of lines along `axis`, and all of the
// later axes.
struct BandContext : PlanContext {
  Index axis;            // the axis of the output that is cut
  bool is_input_banded;  // whether the first input comes from a node of the same chain
};

// Which lines of its inputs a line of the output needs.
struct Reach {
  // The inputs that are cut as the output is, allowing for broadcasting. The others are passed
  // whole.
  std::vector<Index> inputs{};

  // The padding of a window that slides over the first input. Each band gets this list as its
  // `pads` attribute, adjusted on the axis that is cut, and has no `auto_pad`.
  std::vector<Index> pads{};
  Index span = 1;    // the input lines that one window covers
  Index stride = 1;  // the input lines from one window to the next

  // For a node that reorders axes: where the lines lie in its first input or in its output, if not
  // along `axis`. That argument must be `Arg::strided`.
  Index input_axis = -1;
  Index output_axis = -1;
};

}  // namespace tenon
