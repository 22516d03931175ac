#pragma once

#include <tenon/compute/plain_loop.hpp>
#include <tenon/ops/attention/key_bounds.hpp>

namespace tenon::ops::inline TENON_ABI {

// Combines attention's masks into one bias for the scores, as [batch or 1, heads or 1, queries or
// 1, keys]. A masked key gets minus infinity.
struct AttentionBias {
  static constexpr auto schema = tenon::schema(
      "AttentionBias", opsets(1, 1), domain(internal_domain), input("Q", "T", Arg::shape_only),
      input("K", "T", Arg::shape_only),
      // `KeyBounds` explains these.
      input("mask", "T", Arg::optional), input<Index>("starts", Arg::optional),
      input<Index>("lengths", Arg::optional), output("Y", "T"), constraint("T", native_float_types),
      attribute<Index>("window"), attribute<Index>("ahead"), attribute<bool>("mask_may_be_longer"),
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
    Shape y = detail::checked_mask_shape(mask_shape(node), {q[0], q[1], q[2], node.shape(1)[2]},
                                         node.attribute("mask_may_be_longer", false));
    if (node.has_input(3)) y[2] = q[2];
    for (const Index input : {3, 4}) y[0] = detail::expect_lengths(node, input, q[0]) ? q[0] : y[0];
    node.set_output(0, y);
  }

  static Workload workload() {
    return {{Shape{1, 8, 256, 1}, Shape{1, 8, 256, 1}, {}, Workload::list({0})}};
  }

  struct Plan {
    Shape strides;
    Index mask_length;
    detail::KeyBounds bounds;
  };

  template <class T>
  struct Kernel {
    static Plan plan(PlanContext& node) {
      const Shape mask = mask_shape(node);
      return {broadcast_strides(mask, mask), mask[3], detail::KeyBounds::of(node)};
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
          const auto [begin, end] =
              plan.bounds.range(starts, lengths, plan.mask_length, item, query, dims[2], keys);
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
