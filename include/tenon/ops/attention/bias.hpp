#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/kernel/operator.hpp>

namespace tenon::ops::inline TENON_ABI {

// All that is added to attention's scores, as [batch or 1, heads or 1, queries or 1, keys]. A
// hidden key gets minus infinity.
struct AttentionBias {
  static constexpr auto schema = tenon::schema(
      "AttentionBias", opsets(1, 1), domain(internal_domain), input("Q", "T", Arg::shape_only),
      input("K", "T", Arg::shape_only),
      // It hides the keys beyond its last axis.
      input("mask", "T", Arg::optional),
      // For all items or for each: the first query's position. With it, a query sees only the
      // `window` keys that end at its own position, and `ahead` more. -1 sets no bound.
      input<Index>("starts", Arg::optional),
      // How many keys count.
      input<Index>("lengths", Arg::optional), output("Y", "T"), constraint("T", native_float_types),
      attribute<Index>("window"), attribute<Index>("ahead"), attribute<bool>("mask_may_be_longer"),
      // `starts` holds the position after the last query instead.
      attribute<bool>("starts_are_ends"), attribute<bool>("last_query_sees_all"));

  static Shape mask_shape(const ShapedNode& node) {
    if (!node.has_input(2)) return {1, 1, 1, node.shape(1)[2]};
    Shape mask = Shape::filled(4 - node.shape(2).rank(), 1);
    mask.append(node.shape(2).dims());
    return mask;
  }

  static void shape(ShapeContext& node) {
    const Shape& q = node.shape(0);
    expect_rank("Q", q, 4);
    expect_rank("K", node.shape(1), 4);
    const Index keys = node.shape(1)[2];
    Shape y = mask_shape(node);
    if (y.back() < keys || node.attribute("mask_may_be_longer", false)) y[y.rank() - 1] = keys;
    expect_broadcasts_to("the mask", y, {q[0], q[1], q[2], keys});
    y[3] = keys;
    if (node.has_input(3)) y[2] = q[2];
    for (const Index input : {3, 4}) {
      if (!node.has_input(input) || node.shape(input).count() == 1) continue;
      if (node.shape(input).count() != q[0])
        fail("expected a length for each of the ", q[0], " items, found shape ", node.shape(input));
      y[0] = q[0];
    }
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{1, 8, 256, 1}, Shape{1, 8, 256, 1}, {}, Workload::list({0})}};
  }

  struct Plan {
    Shape strides;
    Index mask_length;
    Index window;
    Index ahead;
    bool starts_are_ends;
    bool last_query_sees_all;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      const Shape mask = mask_shape(node);
      return {broadcast_strides(mask, mask),
              mask[3],
              node.attribute<Index>("window", -1),
              node.attribute<Index>("ahead"),
              node.attribute("starts_are_ends", false),
              node.attribute("last_query_sees_all", false)};
    }

    static void run(RunContext& context, const Plan& plan, In<T> /*q*/, In<T> /*k*/,
                    OptionalIn<T> mask, OptionalIn<Index> starts, OptionalIn<Index> lengths,
                    Out<T> y) {
      const Shape& dims = y.shape();
      const Index keys = dims[3];
      context.threads().for_ranges(y.size() / keys, keys, [&](Index first, Index last) {
        for (Index row = first; row < last; ++row) {
          const Index query = row % dims[2];
          const Index item = row / dims[2] / dims[1];
          const auto own = [&](In<Index> list) {
            return std::clamp(list[item % list.size()], -dims[2], keys);
          };
          const Index reach =
              starts ? own(*starts) - (plan.starts_are_ends ? dims[2] : 0) + query + 1 : keys;
          const bool sees_all = plan.ahead < 0 || plan.ahead >= keys - reach ||
                                (plan.last_query_sees_all && query + 1 == dims[2]);
          // A mask of one column is broadcast.
          const Index end = std::clamp<Index>(
              std::min({sees_all ? keys : reach + plan.ahead, lengths ? own(*lengths) : keys,
                        plan.mask_length == 1 ? keys : plan.mask_length}),
              0, keys);
          const Index begin =
              plan.window < 0 || plan.window > reach ? 0 : std::min(reach - plan.window, end);
          T* to = y.data() + row * keys;
          const auto fill = [to](Index from, Index until, T value) {
            compute::for_each_independent(until - from, [=](Index i) { to[from + i] = value; });
          };
          fill(0, begin, -HUGE_VALF);
          fill(end, keys, -HUGE_VALF);
          if (!mask) fill(begin, end, 0);
          const Index source = item * plan.strides[0] + row / dims[2] % dims[1] * plan.strides[1] +
                               query * plan.strides[2];
          for (Index i = begin; i < end && mask; ++i) to[i] = (*mask)[source + i * plan.strides[3]];
        }
      });
    }
  };
};

}  // namespace tenon::ops::inline TENON_ABI
