#pragma once

#include <tenon/ops/attention/attention_body.hpp>

namespace tenon::ops::inline TENON_ABI {

// The softmax is computed in float or double, whichever the inputs need.
struct Attention {
  static constexpr auto schema = tenon::schema(
      "Attention", opsets(23, newest_opset), input("Q", "T1"), input("K", "T1"), input("V", "T2"),
      input("attn_mask", "U", Arg::optional), input("past_key", "T1", Arg::optional),
      input("past_value", "T2", Arg::optional), input<Index>("nonpad_kv_seqlen", Arg::optional),
      output("Y", "T1"), output("present_key", "T1", Arg::optional),
      output("present_value", "T2", Arg::optional), output("qk_matmul_output", "T1", Arg::optional),
      constraint("T1", float_types), constraint("T2", float_types),
      constraint("U", numeric_types | types<bool>), attribute<bool>("is_causal"),
      attribute<Index>("kv_num_heads"), attribute<Index>("q_num_heads"),
      attribute<Index>("qk_matmul_output_mode"), attribute<float>("scale"),
      attribute<float>("softcap"), attribute<Index>("softmax_precision"),
      attribute<Index>("left_window_size"), attribute<Index>("right_window_size"));
  static constexpr auto built_for =
      kernel_types(float_types, float_types, numeric_types | types<bool>);

  static void expand(FunctionBuilder& f) {
    if (f.has_input(4) != f.has_input(5)) fail("past_key and past_value must be given together");
    const auto stage = f.attribute<Index>("qk_matmul_output_mode");
    if (stage < 0 || stage > 3)
      fail("attribute 'qk_matmul_output_mode' must be from 0 to 3, found ", stage);
    detail::AttentionBody body{f};
    body.may_scale_by_zero = true;
    const auto shared = f.attribute<Index>("kv_num_heads");
    body.q = body.split(body.input(0), f.attribute<Index>("q_num_heads"));
    body.k = body.after(body.past(4), body.split(body.input(1), shared));
    body.v = body.after(body.past(5), body.split(body.input(2), shared));
    if (f.has_input(3)) body.expect_decoder();
    const auto mask =
        f.input_type(3) == type_of<bool>
            ? f("Where", {f.input(3), f.number(0, body.q), f.number(-HUGE_VAL, body.q)})
            : f.cast(body.input(3), f.type(body.q));
    hide_keys(f, body, mask);
    body.show(3, static_cast<detail::AttentionBody::Stage>(stage));
    f.output(0, body.attend(body.input(0)));
    f.output(1, body.k);
    f.output(2, body.v);
  }

  // The queries' positions follow the past keys. With nonpad_kv_seqlen and no past, the last query
  // lines up with the last valid key.
  static void hide_keys(FunctionBuilder& f, detail::AttentionBody& body,
                        FunctionBuilder::Value mask) {
    const auto left = f.attribute<Index>("left_window_size", -1);
    const auto right = f.attribute<Index>("right_window_size", -1);
    if (std::min(left, right) < -1)
      fail("a window's size must be -1 or more, found ", std::min(left, right));
    const Index ahead = f.attribute("is_causal", false) ? 0 : right;
    if (left < 0 && ahead < 0) return body.hide(mask, {}, f.input(6));
    const bool counts_from_end = f.has_input(6) && !f.has_input(4);
    body.hide(mask, counts_from_end ? f.input(6) : body.length_of(body.past(4)), f.input(6),
              {{"window", left < 0 || left == INT64_MAX ? -1 : left + 1},
               {"ahead", ahead},
               {"starts_are_ends", counts_from_end ? 1 : 0}});
  }

  static Workload workload() { return detail::attention_workload(); }
};

struct FlexAttention {
  static constexpr auto schema = tenon::schema(
      "FlexAttention", opsets(1, 1), domain("ai.onnx.preview"), input("Q", "T1"), input("K", "T1"),
      input("V", "T1"), output("Y", "T1"), constraint("T1", float_types),
      attribute<Graph>("prob_mod"), attribute<float>("scale"), attribute<Graph>("score_mod"),
      attribute<Index>("softmax_precision"));

  static void expand(FunctionBuilder& f) {
    detail::AttentionBody body{f};
    body.may_scale_by_zero = true;
    body.q = f.input(0);
    body.k = f.input(1);
    body.v = f.input(2);
    if (!f.has_attribute("score_mod") && !f.has_attribute("prob_mod"))
      return f.output(0, body.attend_in_steps(0));
    const DataType precision = f.has_attribute("softmax_precision")
                                   ? element_type_from_onnx(f.attribute<Index>("softmax_precision"))
                                   : f.type(body.q);
    const auto scores = modified(f, "score_mod", f.cast(body.scores(), precision));
    f.output(0, body.weighted(modified(f, "prob_mod", f("Softmax", {scores}))));
  }

  // Applies the subgraph in attribute `name`, if there is one, by a Scan of one step.
  static FunctionBuilder::Value modified(FunctionBuilder& f, std::string_view name,
                                         FunctionBuilder::Value x) {
    const Attribute* graph = find_attribute(f.attributes(), name);
    if (graph == nullptr) return x;
    const auto first = f.ints({0});
    return f("Squeeze", {f("Scan", {f("Unsqueeze", {x, first})},
                           {{"body", graph->value}, {"num_scan_inputs", 1}}),
                         first});
  }

  static Workload workload() { return detail::attention_workload(); }
};

}  // namespace tenon::ops::inline TENON_ABI
