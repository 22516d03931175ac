#pragma once

#include <tenon/compute/attention/grouped_attention.hpp>
#include <tenon/ops/attention/key_bounds.hpp>
#include <tenon/ops/attention/spelled_attention.hpp>

namespace tenon::ops::inline TENON_ABI {
namespace detail {

// Views x as [batch, heads, steps, elements], with a stride of zero along each broadcast axis.
template <class T, class Element>
compute::HeadRows<const T> broadcast_rows(const OptionalIn<Element>& x) {
  if (!x) return {};
  return {x->data(), broadcast_strides(x->shape(), x->strides(), Shape::filled(4, 1))};
}

// There is one sink for all the heads, or one for each.
inline compute::HeadRows<const float> sink_rows(const OptionalIn<float>& sinks) {
  return {data_or_null(sinks), {0, sinks && sinks->size() > 1 ? 1 : 0, 0, 0}};
}

inline void expect_sinks(const ShapedNode& node, Index input, Index heads) {
  if (node.has_input(input) && node.shape(input).count() != 1 && node.shape(input).count() != heads)
    fail("expected a sink for each of the ", heads, " heads, found shape ", node.shape(input));
}

inline float attention_scale(const NodeView& node, Index depth) {
  return node.attribute("scale", 1 / std::sqrt(static_cast<float>(depth)));
}

}  // namespace detail

// Attention over [batch, heads, steps, depth], where K and V may have fewer heads and fewer bits.
// Causal, windowed and padding masks are computed from indices, and masked keys are not read.
struct GroupedAttention {
  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = tenon::schema(
      "GroupedAttention", opsets(1, 1), domain(internal_domain), input<float>("Q", Arg::strided),
      input("K", "C", Arg::strided), input("V", "C", Arg::strided),
      // `KeyBounds` explains these three, and the first five attributes.
      input<float>("mask", if_any | Arg::strided), input<Index>("starts", if_any),
      input<Index>("lengths", if_any), input<float>("sinks", if_any),
      // If it has rank 3, so has the output, with its heads joined.
      input<float>("like", if_any | Arg::shape_only),
      // `SpelledMask::Terms` explains these five, and the offsets and the penalty.
      input<Index>("begins", if_any), input<Index>("ends", if_any),
      input<Index>("span", if_any | Arg::shape_only), input("padding", "P", if_any),
      input<Index>("items", if_any | Arg::shape_only),
      input<float>("spelled_mask", if_any | Arg::shape_only), output<float>("Y"),
      constraint("C", types<float, Float16, BFloat16>), constraint("P", types<bool> | index_types),
      attribute<Index>("window"), attribute<Index>("ahead"), attribute<bool>("mask_may_be_longer"),
      attribute<bool>("starts_are_ends"), attribute<bool>("last_query_sees_all"),
      attribute<float>("scale"), attribute<float>("softcap"), attribute<Index>("begin_offset"),
      attribute<Index>("end_offset"), attribute<float>("penalty"), attribute<bool>("without_nan"),
      // Set when the node replaces MatMuls and a Softmax, to the number of heads that their K or V
      // had. All inputs then broadcast, and a query whose keys are all masked gives NaN.
      attribute<Index>("spelled_heads"));
  static constexpr auto rules =
      graph_rules(schema, {.pass = {"group_attention", Phase::fused, detail::group_attention}});

  // The output's batch, heads and steps.
  static Shape rows(const ShapedNode& node) {
    Shape rows{node.symbolic_shape(0, 4).dims(0, 3)};
    if (!node.has_attribute("spelled_heads")) return rows;
    const auto heads = node.attribute<Index>("spelled_heads");
    for (const Index input : {1, 2}) {
      const Shape stored = node.symbolic_shape(input, 4);
      rows = symbolic_broadcast(rows, {stored[0], heads > 1 ? heads : stored[1], 1});
    }
    if (!node.has_input(13) || node.symbolic_shape(13).rank() == 0) return rows;
    const Shape& mask = node.symbolic_shape(13);
    return symbolic_broadcast(rows, Shape{mask.dims(0, mask.rank() - 1)});
  }

  static Shape output_shape(const ShapedNode& node) {
    const Shape q = rows(node);
    const Index values = node.symbolic_shape(2, 4)[3];
    if (!node.has_input(7) || node.symbolic_shape(7).rank() == 4) return {q[0], q[1], q[2], values};
    return {q[0], q[2], symbolic_count(std::array{q[1], values})};
  }

  static void check_padding(const ShapedNode& node, Index items, Index keys) {
    const Shape& padding = node.shape(11);
    const Index length = padding.rank() == 0 ? 1 : padding.back();
    const Index span = node.has_input(10) ? std::min(node.shape(10).count(), keys) : 1;
    const bool covers = node.has_input(12)
                            ? node.has_input(10) && padding.rank() == 2 && length >= span &&
                                  padding[0] >= node.shape(12).count() &&
                                  (node.shape(12).count() == 1 || node.shape(12).count() == items)
                            : (length == 1 || length >= (span == 1 ? keys : span)) &&
                                  (padding.count() == length || padding.count() == length * items);
    if (!covers)
      fail("the mask must cover ", keys, " keys for each of ", items, " items, found shape ",
           padding);
  }

  static void shape(ShapeContext& node) {
    node.set_output(0, output_shape(node));
    if (node.is_symbolic()) return;
    const bool is_spelled = node.has_attribute("spelled_heads");
    const bool may_be_longer = node.attribute("mask_may_be_longer", false);
    const Shape q = rows(node);
    const Shape k = node.symbolic_shape(1, 4);
    const Shape& v = node.shape(2);
    const Index shared = is_spelled && k[1] == 1 ? v[1] : k[1];
    if (shared == 0 || q[1] % shared != 0)
      fail("expected a multiple of the keys' ", shared, " heads, found shape ", node.shape(0));
    expect_shape("K", k, {k[0] == 1 ? 1 : q[0], k[1], k[2], node.shape(0)[3]});
    expect_shape("V", v, {v[0] == 1 ? 1 : q[0], v[1] == 1 ? 1 : shared, k[2], v[3]});
    const Shape scores{q[0], q[1], q[2], k[2]};
    if (node.has_input(13)) expect_broadcasts_to("the mask", node.shape(13), scores);
    if (node.has_input(3)) detail::checked_mask_shape(node.shape(3), scores, may_be_longer);
    for (const Index input : {4, 5}) detail::expect_lengths(node, input, q[0]);
    detail::expect_sinks(node, 6, q[1]);
    for (const Index input : {8, 9}) {
      if (node.has_input(input))
        expect_broadcasts_to("the queries' bounds", node.shape(input), {q[0], 1, q[2], 1});
    }
    if (node.has_input(10) && node.shape(10).count() > k[2] && !may_be_longer)
      expect_broadcasts_to("the mask", {node.shape(10).count()}, {k[2]});
    if (node.has_input(11)) check_padding(node, q[0], k[2]);
  }

  static Workload workload() {
    const Shape kv{1, 4, 256, 64};
    return {
        {Shape{1, 12, 256, 64}, kv, kv, {}, Workload::list({0})}, {}, 2.0 * 12 * 256 * 256 * 64};
  }

  class Kernel {
   public:
    struct Plan {
      Shape rows;
      float scale;
      Scratch<float> scratch;
    };

    explicit Kernel(const KernelInfo& info)
        : attention_{info.cpu(), info.input_type(1)},
          bounds_{detail::KeyBounds::of(info)},
          softcap_{info.attribute<float>("softcap")},
          begin_offset_{info.attribute<Index>("begin_offset")},
          end_offset_{info.attribute<Index>("end_offset")},
          penalty_{info.attribute("penalty", -INFINITY)},
          unseeing_{info.has_attribute("spelled_heads") ? NAN : 0},
          zeroes_nan_{info.attribute("without_nan", false)} {
      info.report_variant(compute::vector_name<float>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      const Shape q = rows(node);
      const Index depth = node.shape(0)[3];
      const Index values = node.shape(2)[3];
      node.accept_any_shape({1, 2, 3, 10, 11, 12, 13});
      node.report_operations(2.0 * static_cast<double>(q.count()) *
                             static_cast<double>(node.shape(1)[2]) *
                             static_cast<double>(depth + values));
      // Enough for any grouping of the heads.
      const compute::GroupedSizes most{q[0], checked_multiply(2, q[1]), 1, q[2], depth, values};
      return {q, detail::attention_scale(node, depth),
              node.scratch<float>(compute::GroupedAttention::scratch_floats(most, node.threads()))};
    }

    void run(RunContext& context, const Plan& plan, In<float> q, In<Any> k, In<Any> v,
             OptionalIn<float> mask, OptionalIn<Index> starts, OptionalIn<Index> lengths,
             OptionalIn<float> sinks, OptionalIn<float> /*like*/, OptionalIn<Index> begins,
             OptionalIn<Index> ends, OptionalIn<Index> span, OptionalIn<Any> padding,
             OptionalIn<Index> items, OptionalIn<float> /*spelled_mask*/, Out<float> y) const {
      const Shape& dims = plan.rows;
      const Index shared = std::max(k.shape()[1], v.shape()[1]);
      const Index keys = k.shape()[2];
      const Index values = v.shape()[3];
      const Index mask_length = mask && mask->shape().rank() > 0 ? mask->shape().back() : 1;
      const auto first_keys = detail::broadcast_rows<Index>(begins);
      const auto last_keys = detail::broadcast_rows<Index>(ends);
      const auto range = [&](Index item, Index step) -> compute::KeyRange {
        auto [begin, end] = bounds_.range(starts, lengths, mask_length, item, step, dims[2], keys);
        const auto bound = [&](const compute::HeadRows<const Index>& list, Index offset) {
          const Index place =
              checked_add(std::clamp<Index>(*list.row(item, 0, step), -1, keys), offset);
          return span && span->size() == 1 && place > 0 ? keys : place;
        };
        if (begins) begin = std::max(begin, bound(first_keys, begin_offset_));
        if (ends) end = std::min(end, bound(last_keys, end_offset_));
        return {begin, end};
      };
      // Keys beyond the end of a short mask are skipped, whatever the penalty.
      Index covered = keys;
      for (const Index length : {mask_length, span ? span->size() : 1})
        covered = length == 1 ? covered : std::min(covered, length);
      const Shape joined{dims[2] * dims[1] * values, values, dims[1] * values, 1};
      compute::GroupedWork work{{dims[0], shared, dims[1] / shared, dims[2], q.shape()[3], values},
                                covered,
                                range,
                                detail::broadcast_rows<float, float>(q),
                                detail::broadcast_rows<void, Any>(k),
                                detail::broadcast_rows<void, Any>(v),
                                {y.data(), y.shape().rank() == 4 ? y.strides() : joined},
                                plan.scale,
                                softcap_,
                                detail::broadcast_rows<float>(mask),
                                detail::sink_rows(sinks)};
      if (padding && padding->size() > 0) {
        const Index length = padding->shape().rank() == 0 ? 1 : padding->shape().back();
        const bool by_item = items ? items->size() > 1 : padding->size() > length;
        const bool by_key = (items ? span->size() : length) > 1;
        work.padding = {padding->data(), {by_item ? length : 0, 0, 0, by_key ? 1 : 0}};
        work.padding_bytes = padding->type().bits() / 8;
      }
      work.penalty = penalty_;
      work.unseeing = unseeing_;
      work.zeroes_nan = zeroes_nan_;
      attention_(context.threads(), work, context.scratch(plan.scratch));
    }

   private:
    compute::GroupedAttention attention_;
    detail::KeyBounds bounds_;
    float softcap_;
    Index begin_offset_;
    Index end_offset_;
    float penalty_;
    float unseeing_;
    bool zeroes_nan_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
