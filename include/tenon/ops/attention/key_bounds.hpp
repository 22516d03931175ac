// Which keys a query sees under causal, windowed and padding masks.
#pragma once

#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

struct KeyBounds {
  // `starts` holds the first query's position, per batch item or for all. A query then sees only
  // the `window` keys that end at its own position, and `ahead` more. -1 means no bound.
  Index window = -1;
  Index ahead = 0;
  bool starts_are_ends = false;  // `starts` holds the position after the last query instead
  bool last_query_sees_all = false;

  static KeyBounds of(const NodeView& node) {
    return {node.attribute<Index>("window", -1), node.attribute<Index>("ahead"),
            node.attribute("starts_are_ends", false), node.attribute("last_query_sees_all", false)};
  }

  // The keys that a query sees, as [begin, end). Keys from `length` on are padding.
  std::pair<Index, Index> range(std::optional<Index> start, Index length, Index query,
                                Index queries, Index keys) const {
    const Index reach =
        start ? std::clamp(*start, -queries, keys) - (starts_are_ends ? queries : 0) + query + 1
              : keys;
    const bool sees_all =
        ahead < 0 || ahead >= keys - reach || (last_query_sees_all && query + 1 == queries);
    const Index end = std::clamp<Index>(std::min(sees_all ? keys : reach + ahead, length), 0, keys);
    return {window < 0 || window > reach ? 0 : std::min(reach - window, end), end};
  }

  // The same from a node's inputs. Keys beyond a mask's last axis are masked, unless its size is 1.
  std::pair<Index, Index> range(const OptionalIn<Index>& starts, const OptionalIn<Index>& lengths,
                                Index mask_length, Index item, Index query, Index queries,
                                Index keys) const {
    const auto own = [&](In<Index> list) { return list[item % list.size()]; };
    return range(starts ? std::optional{own(*starts)} : std::nullopt,
                 std::min(lengths ? own(*lengths) : keys, mask_length == 1 ? keys : mask_length),
                 query, queries, keys);
  }
};

// Checks a mask against the scores, and returns the rank-4 shape of the bias that it gives.
inline Shape checked_mask_shape(const Shape& mask, const Shape& scores, bool may_be_longer) {
  if (mask.rank() > 4) expect_broadcasts_to("the mask", mask, scores);
  Shape bias = Shape::filled(4 - mask.rank(), 1);
  bias.append(mask.dims());
  if (bias[3] < scores[3] || may_be_longer) bias[3] = scores[3];
  expect_broadcasts_to("the mask", bias, scores);
  bias[3] = scores[3];
  return bias;
}

// Checks a list of lengths. Returns whether it has one per batch item, rather than one for all.
inline bool expect_lengths(const ShapedNode& node, Index input, Index items) {
  if (!node.has_input(input) || node.shape(input).count() == 1) return false;
  if (node.shape(input).count() != items)
    fail("expected a length for each of the ", items, " items, found shape ", node.shape(input));
  return true;
}

}  // namespace tenon::ops::inline TENON_ABI::detail
