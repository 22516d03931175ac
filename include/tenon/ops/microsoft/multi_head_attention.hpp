#pragma once

#include <tenon/ops/attention/attention_body.hpp>
#include <tenon/ops/microsoft/ms_schema.hpp>

namespace tenon::ops::inline TENON_ABI {

// A padding mask in any of its forms, as a bias of shape [batch, 1, queries or 1, keys].
struct PaddingBias {
  static constexpr auto schema = tenon::schema(
      "PaddingBias", opsets(1, 1), domain(internal_domain), input<std::int32_t>("mask"),
      input("K", "T", Arg::shape_only), output<float>("Y"), constraint("T", float_types),
      attribute<float>("mask_filter_value"));

  // A 1-D mask is the items' lengths, then either their starts or data that only a GPU uses.
  static void shape(ShapeContext& node) {
    expect_rank("K", node.shape(1), 4);
    const Shape& mask = node.shape(0);
    const Index batch = node.shape(1)[0];
    const Index keys = node.shape(1)[2];
    const Index rows = mask.rank() == 3 ? mask[1] : 1;
    const Index longest = checked_add(checked_multiply(3, batch), 2);
    const std::array forms{Shape{batch}, Shape{2 * batch}, Shape{longest}, Shape{batch, keys},
                           Shape{batch, rows, keys}};
    if (std::find(forms.begin(), forms.end(), mask) == forms.end())
      fail("the mask must have shape ", forms[0], ", ", forms[1], ", ", forms[2], ", ", forms[3],
           " or [", batch, ", queries, ", keys, "], found ", mask);
    node.set_output(0, {batch, 1, rows, keys});
  }

  static Workload workload() { return {{Shape{8, 512}, Shape{8, 1, 512, 1}}}; }

  struct Kernel {
    static float plan(PlanContext& node) { return node.attribute("mask_filter_value", -10000.0F); }

    static void run(RunContext& /*context*/, float penalty, In<std::int32_t> mask, In<Any> /*k*/,
                    Out<float> y) {
      const Index batch = y.shape()[0];
      const Index keys = y.shape()[3];
      for (Index i = 0; i < y.size(); ++i) {
        const bool counts = mask.shape().rank() > 1
                                ? mask[i] > 0
                                : i % keys < mask[i / keys] && (mask.size() != 2 * batch ||
                                                                i % keys >= mask[batch + i / keys]);
        y[i] = counts ? 0 : penalty;
      }
    }
  };
};

namespace detail {

template <class... Parts>
consteval auto multi_head_schema(std::string_view name, const Parts&... parts) {
  return ms_schema(name, output("output", "T"), attribute<float>("mask_filter_value"),
                   required_attribute<Index>("num_heads"), attribute<float>("scale"),
                   attribute<bool>("unidirectional"), parts...);
}

// `past_length` is the first query's position. If there are more keys than past steps plus queries,
// ONNX Runtime lets the last query see them all.
inline void hide_padding(FunctionBuilder& f, AttentionBody& body, FunctionBuilder::Value mask,
                         FunctionBuilder::Value bias, FunctionBuilder::Value past_length) {
  if (mask)
    bias = f.plus(
        bias, f.cast(f("tenon.PaddingBias", {mask, body.k}, f.attributes({"mask_filter_value"})),
                     f.type(body.q)));
  body.hide(bias, f.attribute("unidirectional", false) ? past_length : FunctionBuilder::Value{}, {},
            {{"last_query_sees_all", 1}});
}

// What follows the product in Attention and QAttention. `projected` holds Q, K and V side by side.
inline void attend_to_self(FunctionBuilder& f, FunctionBuilder::Value projected,
                           FunctionBuilder::Value mask, FunctionBuilder::Value both_pasts,
                           FunctionBuilder::Value bias) {
  using Value = FunctionBuilder::Value;
  refuse_attribute(f, "do_rotary");
  refuse_attribute(f, "past_present_share_buffer");
  const auto heads = f.attribute<Index>("num_heads");
  const auto sizes = f.lenient().attribute<Ints>("qkv_hidden_sizes");
  const auto parts = f.node("Split", std::array{projected, sizes.empty() ? Value{} : f.ints(sizes)},
                            {{"axis", -1}}, 3);
  const auto past = [&](Index which) {
    return both_pasts ? f("Gather", {both_pasts, f.constant(Tensor::scalar(which))}) : Value{};
  };
  const Value past_key = past(0);
  AttentionBody body{f};
  body.q = body.split(parts[0], heads);
  body.k = body.after(past_key, body.split(parts[1], heads));
  body.v = body.after(past(1), body.split(parts[2], heads));
  hide_padding(f, body, mask, bias, body.length_of(past_key));
  f.output(0, body.attend(projected));
  if (f.has_output(1))
    f.output(
        1, f.join({f("Unsqueeze", {body.k, f.ints({0})}), f("Unsqueeze", {body.v, f.ints({0})})}));
}

}  // namespace detail

// The packed layouts, which are for GPUs, and beam search's cache_indirection are refused.
struct MsMultiHeadAttention {
  static constexpr auto schema = detail::multi_head_schema(
      "MultiHeadAttention", input("query", "T"), input("key", "T"), input("value", "T"),
      input("bias", "T", Arg::optional), input<std::int32_t>("key_padding_mask", Arg::optional),
      input("attention_bias", "T", Arg::optional), input("past_key", "T", Arg::optional),
      input("past_value", "T", Arg::optional),
      input<std::int32_t>("past_sequence_length", Arg::optional),
      input<std::int32_t>("cache_indirection", Arg::optional),
      output("present_key", "T", Arg::optional), output("present_value", "T", Arg::optional),
      output("qk", "T", Arg::optional));
  static constexpr auto built_for = detail::all_floats;

  using Value = FunctionBuilder::Value;

  // The query, the key or the value, with its bias and with its heads split.
  static Value projected(FunctionBuilder& f, const detail::AttentionBody& body, Index input) {
    const auto heads = f.attribute<Index>("num_heads");
    const Value x = body.split(body.input(input), heads);
    if (!f.has_input(3)) return x;
    const auto start = [&](Index part) {
      return f("Mul", {f.dims(body.input(0), -1), f.ints({part})});
    };
    Value bias = f("Slice", {body.input(3), start(input),
                             input == 2 ? f.ints({INT64_MAX}) : start(input + 1)});
    // Keys and values of rank 4 come from a cache, and already include their bias.
    if (input > 0)
      bias = f("Where", {f("Equal", {f.dims(f.dims(body.input(input))), f.ints({4})}),
                         f.number(0, bias), bias});
    return f("Add", {x, f.reshape(bias, f.ints({heads, 1, -1}))});
  }

  static void expand(FunctionBuilder& f) {
    detail::refuse_inputs<MsMultiHeadAttention>(f, {9});
    detail::AttentionBody body{f};
    body.q = projected(f, body, 0);
    // With past_sequence_length, the past is a longer buffer, filled up to that length.
    const bool has_buffer = f.has_input(6) && f.has_input(8);
    const Value filled = has_buffer ? f.reshape(f.cast(f.input(8), type_of<Index>), f.ints({1}))
                                    : body.length_of(body.past(6));
    const auto cached = [&](Index input) {
      const Value x = projected(f, body, input);
      const Value past = has_buffer ? body.input(5 + input) : body.past(5 + input);
      const Value present =
          has_buffer ? f("TensorScatter", {past, x, f("Expand", {filled, f.dims(x, 0, 1)})})
                     : body.after(past, x);
      f.output(input, present);
      if (!has_buffer) return present;
      return f("Slice", {present, f.ints({0}), f("Add", {filled, f.dims(x, 2, 3)}), f.ints({2})});
    };
    body.k = cached(1);
    body.v = cached(2);
    if (f.has_input(5)) body.expect_decoder();
    detail::hide_padding(f, body, f.input(4), body.input(5), filled);
    body.show(3, detail::AttentionBody::Stage::biased);
    f.output(0, body.attend(body.input(0)));
  }

  static Workload workload() { return detail::attention_workload({{"num_heads", 12}}); }
};

struct MsAttention {
  static constexpr auto schema = detail::multi_head_schema(
      "Attention", input("input", "T"), input("weights", "T"), input("bias", "T", Arg::optional),
      input<std::int32_t>("mask_index", Arg::optional), input("past", "T", Arg::optional),
      input("attention_bias", "T", Arg::optional),
      input<std::int32_t>("past_sequence_length", Arg::optional),
      output("present", "T", Arg::optional), attribute<Index>("do_rotary"),
      attribute<Index>("past_present_share_buffer"), attribute<Ints>("qkv_hidden_sizes"),
      attribute<Index>("rotary_embedding_dim"));

  static void expand(FunctionBuilder& f) {
    detail::attend_to_self(f, f.plus(f("MatMul", {f.input(0), f.input(1)}), f.input(2)), f.input(3),
                           f.input(4), f.input(5));
  }

  static Workload workload() {
    return {{Shape{1, 128, 384}, Workload::weights({384, 1152})},
            {{"num_heads", 6}},
            2.0 * 128 * 384 * (1152 + 256)};
  }
};

}  // namespace tenon::ops::inline TENON_ABI
