#pragma once

#include <tenon/ops/attention/attention_body.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// Nearly every node becomes one CachedAttention. A node in double, without a past, with a sliding
// cache or with output_qk expands to simpler operators. The Q and K norm inputs are refused.
struct MsGroupQueryAttention {
  static constexpr Arg if_any = Arg::optional;
  static constexpr TypeSet cache_types = float_types | types<std::int8_t, std::uint8_t>;
  static constexpr auto schema = detail::ms_schema(
      "GroupQueryAttention", input("query", "T"), input("key", "T", if_any),
      input("value", "T", if_any), input("past_key", "T_CACHE", if_any),
      input("past_value", "T_CACHE", if_any), input<std::int32_t>("seqlens_k"),
      input<std::int32_t>("total_sequence_length"), input("cos_cache", "T", if_any),
      input("sin_cache", "T", if_any), input<Index>("position_ids", if_any),
      input("attention_bias", "T", if_any), input("head_sink", "T", if_any),
      input<float>("k_scale", if_any), input<float>("v_scale", if_any),
      input("q_norm_weight", "T", if_any), input("k_norm_weight", "T", if_any),
      input<std::int32_t>("query_seqlens", if_any), output("output", "T"),
      output("present_key", "T_CACHE", if_any), output("present_value", "T_CACHE", if_any),
      output("output_qk", "T", if_any),
      constraint("T_CACHE", cache_types).deduced(type_of_input<0>), attribute<bool>("causal"),
      attribute<bool>("do_rotary"), required_attribute<Index>("kv_num_heads"),
      attribute<Index>("local_window_size"), required_attribute<Index>("num_heads"),
      attribute<Index>("qk_output"), attribute<bool>("rotary_interleaved"),
      attribute<float>("scale"), attribute<Index>("smooth_softmax"), attribute<float>("softcap"),
      attribute<bool>("sliding_window_cache"), attribute<std::string_view>("k_quant_type"),
      attribute<std::string_view>("v_quant_type"), attribute<Index>("kv_cache_bit_width"),
      attribute<float>("qk_norm_epsilon"), attribute<float>("q_norm_epsilon"),
      attribute<float>("k_norm_epsilon"));
  static constexpr auto built_for = kernel_types(float_types, cache_types);

  using Value = FunctionBuilder::Value;

  static Value wide(FunctionBuilder& f, Index input) { return f.widened(f.input(input)); }

  static std::vector<Value> projections(FunctionBuilder& f, const detail::AttentionBody& body) {
    const auto heads = f.attribute<Index>("num_heads");
    const auto shared = f.attribute<Index>("kv_num_heads");
    if (f.has_input(1))
      return {body.split(wide(f, 0), heads), body.split(wide(f, 1), shared),
              body.split(wide(f, 2), shared)};
    return f.node(
        "Split",
        std::array{body.split(wide(f, 0), checked_add(heads, checked_multiply(2, shared))),
                   f.ints({heads, shared, shared})},
        {{"axis", 1}}, 3);
  }

  static Value list(FunctionBuilder& f, Index input) {
    return f.reshape(f.cast(f.input(input), type_of<Index>), f.ints({-1}));
  }

  // For each batch item, how many steps come before the new ones. In a padded first prompt, an item
  // is shorter than the new steps, hence the Max.
  static Value steps_before(FunctionBuilder& f, Value lengths, Value x) {
    return f("Max",
             {f("Sub", {lengths, f.has_input(16) ? list(f, 16) : f.dims(x, 2, 3)}), f.ints({0})});
  }

  static Value positions(FunctionBuilder& f, Value starts) {
    const Value steps = f.dims(wide(f, 0), 1, 2);
    if (!f.has_input(9))
      return f("Add", {f("Unsqueeze", {starts, f.ints({1})}), f.count_to(steps)});
    if (f.has_input(16)) return f.input(9);
    // For a first prompt, positions count up from position_ids[0], and the other ids are ignored.
    const Value first = f("Slice", {f.reshape(f.input(9), f.ints({-1})), f.ints({0}), f.ints({1})});
    return f("Where",
             {f("Equal", {steps, list(f, 6)}), f("Add", {first, f.count_to(steps)}), f.input(9)});
  }

  // The positions are cut to x's length, since a layer that shares another's cache has no keys.
  static void rotate(FunctionBuilder& f, Value places, Value& x) {
    x = f("com.microsoft.RotaryEmbedding",
          {x, f("Slice", {places, f.ints({0}), f.dims(x, 2, 3), f.ints({-1})}), wide(f, 7),
           wide(f, 8)},
          "interleaved", f.attribute<Index>("rotary_interleaved"));
  }

  static void hide(FunctionBuilder& f, detail::AttentionBody& body, Value bias, Value starts,
                   Value lengths) {
    body.hide(bias, f.attribute("causal", true) ? starts : Value{}, lengths,
              {{"window", f.attribute<Index>("local_window_size", -1)}, {"mask_may_be_longer", 1}});
  }

  static void use_whole_cache(FunctionBuilder& f, detail::AttentionBody& body, Value starts,
                              Value lengths) {
    for (const Index which : {0, 1}) {
      Value& x = which == 0 ? body.k : body.v;
      if (f.has_input(3))
        x = f("tenon.UpdateCache",
              {wide(f, 3 + which), x, steps_before(f, lengths, x), list(f, 6)});
      f.output(1 + which, x);
      // A cache's capacity may be far greater than its filled length.
      x = f("Slice", {x, f.ints({0}), list(f, 6), f.ints({2})});
    }
    hide(f, body, wide(f, 10), starts, lengths);
  }

  // Slices `count` elements along `axis`, from each batch item's own `first`. Indices past the end
  // are clamped.
  static Value stretch_of(FunctionBuilder& f, Value x, Index axis, Value first, Value count) {
    const Value last = f("Sub", {f.dims(x, axis, axis + 1), f.ints({1})});
    const Value places =
        f("Add", {f.reshape(first, f.ints({-1, 1, 1, 1})),
                  f.reshape(f.count_to(count), axis == 2 ? f.ints({-1, 1}) : f.ints({-1}))});
    const Value shape = f.join({f.dims(first), f.dims(x, 1, axis), count, f.dims(x, axis + 1)});
    return f("GatherElements",
             {f("Expand", {x, f.join({f.dims(first), f.ints({1, 1, 1})})}),
              f("Expand", {f("Min", {places, last}), shape})},
             "axis", axis);
  }

  // The cache keeps its size, and holds the latest steps from its start. When it overflows, it
  // drops at once all that lie outside the window.
  static void use_sliding_cache(FunctionBuilder& f, detail::AttentionBody& body, Value starts,
                                Value lengths) {
    const auto window = f.attribute<Index>("local_window_size", -1);
    if (window < 1 || !f.has_input(3) || f.has_output(3))
      fail(
          "sliding_window_cache needs a past and a positive local_window_size, and gives no "
          "output_qk");
    // A cache that starts empty is as long as the window.
    const Value given = f.dims(wide(f, 3), 2, 3);
    const Value capacity = f("Where", {f("Equal", {given, f.ints({0})}), f.ints({window}), given});
    const Value slack = f("Max", {f("Sub", {capacity, f.ints({window})}), f.ints({0})});
    const Value at_once = f("Add", {slack, f.ints({1})});
    const auto dropped = [&](Value steps) {
      const Value excess = f("Max", {f("Sub", {steps, capacity}), f.ints({0})});
      return f("Mul", {f("Div", {f("Add", {excess, slack}), at_once}), at_once});
    };
    const Value gone = dropped(steps_before(f, lengths, body.k));
    const Value staged = f("Add", {capacity, f.dims(body.k, 2, 3)});
    for (const Index which : {0, 1}) {
      Value& x = which == 0 ? body.k : body.v;
      x = f("tenon.UpdateCache",
            {wide(f, 3 + which), x, f("Sub", {steps_before(f, lengths, x), gone}), staged});
      f.output(1 + which, stretch_of(f, x, 2, f("Sub", {dropped(lengths), gone}), capacity));
    }
    hide(f, body, f.has_input(10) ? stretch_of(f, wide(f, 10), 3, gone, staged) : Value{},
         f("Sub", {starts, gone}), f("Sub", {lengths, gone}));
  }

  static void expand_to_kernel(FunctionBuilder& f) {
    const bool is_integer = integer_types.contains(f.input_type(3));
    const Index bits = f.input_type(3) == type_of<std::uint8_t> ? 4 : 8;
    if (is_integer && f.attribute("kv_cache_bit_width", bits) != bits)
      fail("a cache of ", f.input_type(3), " needs a kv_cache_bit_width of ", bits);
    for (const char* name : {"k_quant_type", "v_quant_type"}) {
      if ((f.choice(name, {"NONE", "PER_TENSOR", "PER_CHANNEL"}) != 0) != is_integer)
        fail("attribute ", Quoted{name}, " must be NONE exactly for a cache of floats");
    }
    const bool rotates = f.attribute("do_rotary", false);
    if (rotates && !(f.has_input(7) && f.has_input(8)))
      fail("do_rotary needs cos_cache and sin_cache");
    const bool is_smooth = !f.has_input(11) && f.attribute<Index>("smooth_softmax") == 1;
    Attributes attributes = f.attributes({"num_heads", "kv_num_heads", "causal",
                                          "local_window_size", "rotary_interleaved", "softcap"});
    if (f.attribute<float>("scale") != 0)
      attributes.emplace_back("scale", f.attribute<float>("scale"));
    const std::vector<Value> results =
        f.node("tenon.CachedAttention",
               std::array{f.input(3), f.input(4), wide(f, 0), wide(f, 1), wide(f, 2), f.input(5),
                          f.input(6), rotates ? wide(f, 7) : Value{},
                          rotates ? wide(f, 8) : Value{}, rotates ? f.input(9) : Value{},
                          wide(f, 10), is_smooth ? f.constant(Tensor::scalar(0.0F)) : wide(f, 11),
                          f.input(12), f.input(13), f.input(16)},
               attributes, 3);
    for (const Index i : {0, 1, 2}) f.output(i, results[(i + 2) % 3]);
  }

  static void expand(FunctionBuilder& f) {
    using Stage = detail::AttentionBody::Stage;
    detail::refuse_inputs<MsGroupQueryAttention>(f, {14, 15});
    if (f.has_input(1) != f.has_input(2) || f.has_input(3) != f.has_input(4))
      fail("keys and values must be given together");
    if (f.has_input(3) && f.input_type(0) != type_of<double> &&
        f.input_type(3) != type_of<double> && !f.has_output(3) &&
        !f.attribute("sliding_window_cache", false) && f.holds("tenon.CachedAttention"))
      return expand_to_kernel(f);
    if (f.has_input(3) && f.input_type(3) != f.input_type(0))
      fail("a cache of another type than the query's cannot slide or give output_qk");
    for (const char* name : {"k_quant_type", "v_quant_type"})
      detail::refuse_attribute<std::string_view>(f, name, "NONE");
    detail::refuse_inputs<MsGroupQueryAttention>(f, {12, 13});
    detail::AttentionBody body{f};
    const std::vector<Value> parts = projections(f, body);
    body.q = parts[0];
    body.k = parts[1];
    body.v = parts[2];
    const Value lengths = f("Add", {list(f, 5), f.ints({1})});
    const Value starts = steps_before(f, lengths, body.q);
    if (f.attribute("do_rotary", false)) {
      const Value places = positions(f, starts);
      rotate(f, places, body.q);
      rotate(f, places, body.k);
    }
    (f.attribute("sliding_window_cache", false) ? use_sliding_cache : use_whole_cache)(
        f, body, starts, lengths);
    if (f.attribute<Index>("smooth_softmax") == 1) body.sink = f.number(0, body.q);
    if (f.has_input(11)) body.sink = f.reshape(wide(f, 11), f.ints({-1, 1, 1}));
    body.show(3, f.attribute<Index>("qk_output") == 2 ? Stage::weights : Stage::biased);
    f.output(0, body.attend(wide(f, 0)));
  }

  static Workload workload() {
    Workload workload = detail::attention_workload({{"num_heads", 12}, {"kv_num_heads", 12}});
    workload.inputs.insert(workload.inputs.end(),
                           {{}, {}, Workload::list({127}), Tensor::scalar(128)});
    return workload;
  }
};

}  // namespace tenon::ops::inline TENON_ABI
