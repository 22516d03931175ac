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

// A node with its whole shapes. A band has one position of each axis of the output before `axis`,
// some lines along that one, and the whole of the others.
struct BandContext : PlanContext {
  Index axis;
  bool is_input_banded;  // whether the first input comes from a node of the same chain
};

// Which lines of its inputs a line of the output needs.
struct Reach {
  // Those that are cut as the output is, allowing for broadcasting. The others are passed whole.
  std::vector<Index> inputs{};

  // For a window that slides over the first input. Each band has its own attribute `pads`, which is
  // this list but for the axis that is cut, and no `auto_pad`.
  std::vector<Index> pads{};
  Index span = 1;
  Index stride = 1;

  // For a node that reorders axes: where the lines lie in its first input or in its output, if not
  // along `axis`. That argument must be `Arg::strided`.
  Index input_axis = -1;
  Index output_axis = -1;
};

}  // namespace tenon
