#pragma once

#include <tenon/ops/attention/cache_rows.hpp>
#include <tenon/ops/attention/grouped_attention.hpp>
#include <tenon/ops/attention/rotate.hpp>
#include <tenon/ops/attention/sparse_layout.hpp>

namespace tenon::ops::inline TENON_ABI {

// A decoder layer's whole attention: it rotates the new queries and keys, appends to the cache, and
// attends. The inputs are GroupQueryAttention's and SparseAttention's. An empty past may have any
// shape.
struct CachedAttention {
  static constexpr Arg if_any = Arg::optional;
  static constexpr auto schema = tenon::schema(
      "CachedAttention", opsets(1, 1), domain(internal_domain),
      input("past_key", "C", Arg::strided), input("past_value", "C", Arg::strided),
      input<float>("query"), input<float>("key", if_any), input<float>("value", if_any),
      input<std::int32_t>("seqlens_k"),
      input<std::int32_t>("total_sequence_length", Arg::decides_shape),
      input<float>("cos_cache", if_any), input<float>("sin_cache", if_any),
      input<Index>("position_ids", if_any), input<float>("attention_bias", if_any | Arg::strided),
      input<float>("head_sink", if_any), input<float>("k_scale", if_any),
      input<float>("v_scale", if_any), input<std::int32_t>("query_seqlens", if_any),
      input<std::int32_t>("block_row_indices", if_any),
      input<std::int32_t>("block_col_indices", if_any), output("present_key", "C", Arg::appended),
      output("present_value", "C", Arg::appended), output<float>("output"),
      constraint("C", detail::cache_types), required_attribute<Index>("num_heads"),
      required_attribute<Index>("kv_num_heads"), attribute<bool>("causal"),
      attribute<Index>("local_window_size"), attribute<bool>("rotary_interleaved"),
      attribute<float>("scale"), attribute<float>("softcap"),
      attribute<Index>("sparse_block_size"));

  struct Layout {
    explicit Layout(const ShapedNode& node)
        : heads{node.attribute<Index>("num_heads")}, shared{node.attribute<Index>("kv_num_heads")} {
      const Shape& q = node.shape(2);
      expect_rank("query", q, 3);
      if (heads < 1 || shared < 1 || heads % shared != 0)
        fail("num_heads must be a positive multiple of kv_num_heads, found ", heads, " and ",
             shared);
      const Index parts =
          node.has_input(3) ? heads : checked_add(heads, checked_multiply(2, shared));
      if (q[2] == 0 || q[2] % parts != 0)
        fail("the last axis of query must hold ", parts, " heads, found shape ", q);
      items = q[0];
      steps = q[1];
      depth = q[2] / parts;
      if (node.has_input(3)) expect_rank("key", node.shape(3), 3);
      new_keys = node.has_input(3) ? node.shape(3)[1] : steps;
      per_element = node.input_type(0) == type_of<std::uint8_t> ? 2 : 1;
    }

    Index heads;
    Index shared;
    Index items;
    Index steps;
    Index depth;
    Index new_keys;
    Index per_element;
  };

  static void check_rotation(const ShapedNode& node, const Layout& layout) {
    if (!node.has_input(7)) return;
    const Shape& cache = node.shape(7);
    expect_rank("cos_cache", cache, 2);
    expect_shape("sin_cache", node.shape(8), cache);
    if (cache[1] > layout.depth / 2)
      fail("caches of shape ", cache, " cannot rotate a head's ", layout.depth, " elements");
    if (layout.new_keys > layout.steps)
      fail("cannot rotate ", layout.new_keys, " keys by the positions of ", layout.steps,
           " queries");
    if (node.has_input(9) && node.shape(9).count() != 1 && node.shape(9) != Shape{1, layout.steps})
      expect_shape("position_ids", node.shape(9), {layout.items, layout.steps});
  }

  static void check_scales(const ShapedNode& node, const Layout& layout) {
    if (layout.depth % layout.per_element != 0) fail("a cache of 4 bits needs an even head size");
    for (const Index input : {12, 13}) {
      if (node.has_input(input) != integer_types.contains(node.input_type(0)))
        fail("exactly a cache of integers takes k_scale and v_scale");
      const Index count = node.has_input(input) ? node.shape(input).count() : 1;
      if (count != 1 && count != layout.shared * layout.depth)
        fail("expected one scale, or one for each element of each head, found shape ",
             node.shape(input));
    }
  }

  static void shape(ShapeContext& node) {
    if (node.is_symbolic()) {
      const Shape q = node.symbolic_shape(2, 3);
      for (const Index i : {0, 1})
        node.set_output(i, {q[0], node.attribute<Index>("kv_num_heads"), unknown_dim, unknown_dim});
      return node.set_output(2, {q[0], q[1], node.has_input(3) ? q[2] : unknown_dim});
    }
    const Layout layout{node};
    const Index total = node.integer(6);
    if (total < 0) fail("total_sequence_length must not be negative, found ", total);
    expect_rank("the past", node.shape(0), 4);
    Shape cache{layout.items, layout.shared, node.shape(0)[2], layout.depth / layout.per_element};
    for (const Index i : {0, 1}) {
      expect_rank("the past", node.shape(i), 4);
      if (cache[2] > 0 || node.shape(i)[2] > 0) expect_shape("the past", node.shape(i), cache);
      if (node.has_input(3) || node.has_input(4))
        expect_shape(i == 0 ? "key" : "value", node.shape(3 + i),
                     {layout.items, layout.new_keys, layout.shared * layout.depth});
    }
    for (const Index input : {5, 14}) {
      if (node.has_input(input) && node.shape(input).count() != layout.items)
        fail("expected a length for each of the ", layout.items, " items, found shape ",
             node.shape(input));
    }
    if (node.has_input(10))
      detail::checked_mask_shape(node.shape(10), {layout.items, layout.heads, layout.steps, total},
                                 true);
    detail::expect_sinks(node, 11, layout.heads);
    check_rotation(node, layout);
    check_scales(node, layout);
    if (node.has_input(15) || node.has_input(16)) detail::SparseLayout::check(node, 15, total);
    cache[2] = std::max(cache[2], total);
    node.set_output(0, cache);
    node.set_output(1, cache);
    node.set_output(2, {layout.items, layout.steps, layout.heads * layout.depth});
  }

  static Workload workload() {
    const Shape past{1, 4, 511, 64};
    return {{past, past, Shape{1, 1, 1280}, {}, {}, Workload::list({511}), Tensor::scalar(512)},
            {{"num_heads", 12}, {"kv_num_heads", 4}},
            4.0 * 12 * 512 * 64};
  }

  class Kernel {
   public:
    struct Plan {
      Layout layout;
      float scale;
      Scratch<float> rotated;  // for each token, its query heads and one key head
      Scratch<float> attention;
    };

    explicit Kernel(const KernelInfo& info)
        : attention_{info.cpu(), info.input_type(0) == type_of<std::uint8_t> ? ElementType::uint4
                                                                             : info.input_type(0)},
          writer_{info.cpu(), info.input_type(0)},
          bounds_{info.attribute<Index>("local_window_size", -1)},
          is_causal_{info.attribute("causal", true)},
          interleaved_{info.attribute("rotary_interleaved", false)},
          softcap_{info.attribute<float>("softcap")},
          sparse_block_{info.attribute<Index>("sparse_block_size")} {
      info.report_variant(compute::vector_name<float>(info.cpu()));
    }

    static Plan plan(PlanContext& node) {
      const Layout layout{node};
      node.accept_any_shape({0, 1, 6, 10});
      node.report_operations(4.0 * static_cast<double>(node.output_shape(2).count()) *
                             node.number(6));
      return {layout, detail::attention_scale(node, layout.depth),
              node.scratch<float>(
                  Shape{layout.items, layout.steps, layout.heads + 1, layout.depth}.count()),
              node.scratch<float>(
                  compute::GroupedAttention::scratch_floats(sizes_of(layout), node.threads()))};
    }

    void run(RunContext& context, const Plan& plan, In<Any> past_key, In<Any> past_value,
             In<float> query, OptionalIn<float> key, OptionalIn<float> value,
             In<std::int32_t> last_keys, In<std::int32_t> total, OptionalIn<float> cos,
             OptionalIn<float> sin, OptionalIn<Index> positions, OptionalIn<float> bias,
             OptionalIn<float> sinks, OptionalIn<float> k_scale, OptionalIn<float> v_scale,
             OptionalIn<std::int32_t> query_counts, OptionalIn<std::int32_t> block_rows,
             OptionalIn<std::int32_t> block_columns, Out<Any> present_key, Out<Any> present_value,
             Out<float> y) const {
      const Layout& layout = plan.layout;
      const Places places{layout, last_keys, query_counts, positions, total.value()};
      places.check(past_key.shape()[2], present_key.shape()[2]);
      const auto end = [&](Index item) {
        return places.before(item, layout.new_keys) + layout.new_keys;
      };
      detail::keep_past(context.threads(), past_key, present_key, end);
      detail::keep_past(context.threads(), past_value, present_value, end);

      const Index depth = layout.depth;
      const auto heads_of = [&](In<float> x, Index first) {
        return Rows{x.data() + first * depth, {x.shape().count(1, 3), depth, x.shape()[2], 1}};
      };
      const Tokens tokens{
          heads_of(query, 0),
          key ? heads_of(*key, 0) : heads_of(query, layout.heads),
          value ? heads_of(*value, 0) : heads_of(query, layout.heads + layout.shared),
          cos,
          sin,
          scales_of(k_scale, depth),
          scales_of(v_scale, depth)};
      const Index width = (layout.heads + 1) * depth;
      const Shape strides{layout.steps * width, depth, width, 1};
      float* rotated = context.scratch(plan.rotated);
      append(context.threads(), places, tokens, {rotated, strides}, present_key, present_value);
      if (y.size() == 0) return;

      const Index mask_length = bias && bias->shape().rank() > 0 ? bias->shape().back() : 1;
      const auto range = [&](Index item, Index step) -> compute::KeyRange {
        const auto [first, last] = bounds_.range(
            is_causal_ ? std::optional{places.before(item, layout.steps)} : std::nullopt,
            std::min(places.length(item), mask_length == 1 ? places.total : mask_length), step,
            layout.steps, places.total);
        return {first, last};
      };
      const auto hide = [&](Index item, Index head, Index step, Index first,
                            std::span<float> addends) {
        detail::SparseLayout{*block_rows, *block_columns, sparse_block_}.hide(
            head, places.before(item, layout.steps) + step, first, addends);
      };
      const compute::GroupedWork::Hide hiding{hide};
      const compute::HeadRows<float> output{y.data(),
                                            {y.shape().count(1, 3), depth, y.shape()[2], 1}};
      compute::GroupedWork work{sizes_of(layout),
                                places.total,
                                range,
                                cos || k_scale ? Rows{rotated, strides} : tokens.q,
                                stored(present_key, layout),
                                stored(present_value, layout),
                                output,
                                plan.scale,
                                softcap_,
                                detail::broadcast_rows<float>(bias),
                                detail::sink_rows(sinks)};
      if (block_rows) work.hide = &hiding;
      attention_(context.threads(), work, context.scratch(plan.attention));
      for (Index row = 0; v_scale && row < y.size() / depth; ++row)
        scale_row(y.data() + row * depth, depth, tokens.v_scales,
                  row % layout.heads / work.sizes.group);
    }

   private:
    using Rows = compute::HeadRows<const float>;

    // Where each batch item's new tokens go in the cache.
    struct Places {
      const Layout& layout;
      In<std::int32_t> last_keys;
      OptionalIn<std::int32_t> counts;
      OptionalIn<Index> positions;
      Index total;

      Index length(Index item) const { return Index{last_keys[item]} + 1; }

      // The steps before the new ones. In a padded first prompt, an item is shorter than `steps`.
      Index before(Index item, Index steps) const {
        return std::max<Index>(length(item) - (counts ? (*counts)[item] : steps), 0);
      }

      // For a first prompt, positions count up from position_ids[0], and the other ids are ignored.
      Index position(Index item, Index step) const {
        if (!positions) return before(item, layout.steps) + step;
        if (positions->size() == 1 || (!counts && layout.steps == total))
          return checked_add((*positions)[0], step);
        return (*positions)[(item * layout.steps + step) % positions->size()];
      }

      void check(Index held, Index capacity) const {
        for (Index item = 0; item < layout.items; ++item) {
          const Index start = before(item, layout.new_keys);
          if (start > held || start + layout.new_keys > capacity)
            fail("cannot put ", layout.new_keys, " steps after ", start, " in a cache that holds ",
                 held, " and grows to ", capacity);
        }
      }
    };

    struct Tokens {
      Rows q;
      Rows k;
      Rows v;
      OptionalIn<float> cos;
      OptionalIn<float> sin;
      Rows k_scales;
      Rows v_scales;
    };

    static compute::GroupedSizes sizes_of(const Layout& layout) {
      return {layout.items, layout.shared, layout.heads / layout.shared,
              layout.steps, layout.depth,  layout.depth};
    }

    static Rows scales_of(const OptionalIn<float>& scales, Index depth) {
      const Index step = scales && scales->size() > 1 ? 1 : 0;
      return {data_or_null(scales), {0, step * depth, 0, step}};
    }

    static void scale_row(float* x, Index depth, const Rows& scales, Index head) {
      for (Index i = 0; i < depth; ++i) x[i] *= scales.row(0, head, 0)[i * scales.strides[3]];
    }

    static compute::HeadRows<const void> stored(Out<Any> cache, const Layout& layout) {
      Shape strides = cache.strides();
      for (const Index axis : {0, 1, 2}) strides[axis] *= layout.per_element;
      return {cache.data(), strides};
    }

    // Rotates the new tokens and appends them to the cache. The keys' scales are folded into the
    // queries, so that attention can read the cache without scaling it.
    void append(const Threads& threads, const Places& places, const Tokens& tokens,
                const compute::HeadRows<float>& rotated, Out<Any> keys, Out<Any> values) const {
      const Layout& layout = places.layout;
      const Index depth = layout.depth;
      const Index steps = std::max(layout.steps, layout.new_keys);
      const Index pairs = tokens.cos ? tokens.cos->shape()[1] : 0;
      const compute::HeadRows<void> key_rows{nullptr, keys.strides()};
      const compute::HeadRows<void> value_rows{nullptr, values.strides()};
      threads.for_ranges(layout.items * steps, layout.heads * depth, [&](Index begin, Index end) {
        for (Index token = begin; token < end; ++token) {
          const Index item = token / steps;
          const Index step = token % steps;
          const Index position = tokens.cos ? places.position(item, step) : 0;
          if (tokens.cos && (position < 0 || position >= tokens.cos->shape()[0]))
            fail("position ", position, " is outside caches of ", tokens.cos->shape()[0],
                 " positions");
          const auto rotate = [&](const float* x, Index head) {
            float* to = rotated.row(item, head, step);
            detail::rotate_pairs(x, depth, data_or_null(tokens.cos) + position * pairs,
                                 data_or_null(tokens.sin) + position * pairs, pairs, interleaved_,
                                 to);
            return to;
          };
          const bool is_scaled = tokens.k_scales.data != nullptr;
          for (Index head = 0;
               head < layout.heads && step < layout.steps && (tokens.cos || is_scaled); ++head) {
            float* q = rotate(tokens.q.row(item, head, step), head);
            if (is_scaled)
              scale_row(q, depth, tokens.k_scales, head / (layout.heads / layout.shared));
          }
          const Index place = places.before(item, layout.new_keys) + step;
          for (Index head = 0; head < layout.shared && step < layout.new_keys; ++head) {
            const float* k = tokens.k.row(item, head, step);
            writer_.write(tokens.cos ? rotate(k, layout.heads) : k, depth,
                          tokens.k_scales.row(0, head, 0), tokens.k_scales.strides[3],
                          keys.at(key_rows.offset(item, head, place)));
            writer_.write(tokens.v.row(item, head, step), depth, tokens.v_scales.row(0, head, 0),
                          tokens.v_scales.strides[3],
                          values.at(value_rows.offset(item, head, place)));
          }
        }
      });
    }

    compute::GroupedAttention attention_;
    detail::CacheWriter writer_;
    detail::KeyBounds bounds_;
    bool is_causal_;
    bool interleaved_;
    float softcap_;
    Index sparse_block_;
  };
};

}  // namespace tenon::ops::inline TENON_ABI
