// The steps that all the attention operators expand to.
#pragma once

#include <tenon/ops/attention/bias.hpp>
#include <tenon/ops/attention/heads.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class AttentionBody {
 public:
  using Value = FunctionBuilder::Value;

  // The scores as they stand after each step.
  enum class Stage : std::uint8_t { product, capped, biased, weights };

  explicit AttentionBody(FunctionBuilder& f) : f_{f} {}

  // Inputs are widened to float. Only a past cache that GroupedAttention reads stays in 16 bits.
  Value input(Index i) const { return f_.widened(f_.input(i)); }
  Value past(Index i) const { return f_.holds(grouped_kernel) ? f_.input(i) : input(i); }

  Value split(Value x, Index heads) const { return f_("tenon.SplitHeads", {x}, "heads", heads); }
  Value join(Value y, Value like) const {
    return f_("tenon.JoinHeads", {y, f_.cast(like, f_.type(y))});
  }
  Value after(Value past, Value x) {
    is_decoder_ = is_decoder_ || past;
    return past ? f_("Concat", {past, f_.cast(x, f_.type(past))}, "axis", 2) : x;
  }
  Value length_of(Value past) const { return past ? f_.dims(past, 2, 3) : f_.ints({0}); }

  // The arguments are AttentionBias's.
  void hide(Value mask, Value starts, Value lengths, const Attributes& attributes = {}) {
    hidden_ = {mask, starts, lengths, attributes};
  }

  // Marks the node as probably a decoder's, although it has no past input.
  void expect_decoder() { is_decoder_ = true; }

  // Makes the scores after `stage` an output of the node.
  void show(Index output, Stage stage) {
    if (f_.has_output(output)) shown_ = {output, stage};
  }

  // Returns the attention's result, with its heads joined again if `like` has rank 3.
  Value attend(Value like) {
    const float cap = f_.lenient().attribute<float>("softcap");
    const auto is_single = [&](Value x) { return f_.type(x) != type_of<double>; };
    // An encoder is left to FusedAttention, which devices have too.
    const bool is_decoder = is_decoder_ || hidden_.starts || hidden_.lengths || cap > 0 || sink;
    if (!is_decoder || shown_ || !is_single(q) || !is_single(v) || !f_.holds(grouped_kernel))
      return join(attend_in_steps(cap), like);
    Attributes attributes = hidden_.attributes;
    if (const std::optional<float> given = given_scale()) attributes.emplace_back("scale", *given);
    if (cap > 0) attributes.emplace_back("softcap", cap);
    const bool are_alike = f_.type(k) == f_.type(v);
    return f_(grouped_kernel,
              {q, are_alike ? k : f_.widened(k), are_alike ? v : f_.widened(v), hidden_.mask,
               hidden_.starts, hidden_.lengths, sink, like},
              attributes);
  }

  Value attend_in_steps(float cap) {
    k = f_.widened(k);
    v = f_.widened(v);
    if (hidden_.mask || hidden_.starts || hidden_.lengths)
      bias_ = f_("tenon.AttentionBias", {q, k, hidden_.mask, hidden_.starts, hidden_.lengths},
                 hidden_.attributes);
    const bool is_plain = cap <= 0 && !shown_ && !sink && f_.type(q) == type_of<float> &&
                          f_.type(v) == type_of<float>;
    if (is_plain && f_.holds("tenon.FusedAttention"))
      return ungrouped(
          f_("tenon.FusedAttention",
             {grouped(q), transposed_keys(), grouped(v), grouped(bias_), {}, {}, {}, {}, scale()},
             "zero_if_hidden", bias_ ? 1 : 0));
    Value x = seen(Stage::product, scores());
    x = seen(Stage::capped,
             cap > 0 ? f_.times(f_("Tanh", {f_("Div", {x, f_.number(cap, x)})}), cap) : x);
    x = seen(Stage::biased, f_.plus(x, bias_));
    Value weights = f_("Softmax", {x});
    if (bias_) weights = f_("Where", {sees_no_key(), f_.number(0, x), weights});
    if (sink)
      weights = f_(
          "Mul",
          {weights, f_("Sigmoid", {f_("Sub", {f_("ReduceLogSumExp", {x, f_.ints({-1})}), sink})})});
    return weighted(seen(Stage::weights, weights));
  }

  Value scores() const {
    return f_("Mul", {ungrouped(f_("MatMul", {grouped(q), transposed_keys()})), scale()});
  }

  Value weighted(Value weights) const {
    return f_.cast(ungrouped(f_("MatMul", {grouped(weights), grouped(v)})), f_.type(q));
  }

  // [batch, heads, steps, head size]
  Value q;
  Value k;
  Value v;
  // An attention sink: one extra softmax score per head, with no value row.
  Value sink;
  // In com.microsoft, a `scale` of zero asks for the default.
  bool may_scale_by_zero = false;

 private:
  static constexpr std::string_view grouped_kernel = "tenon.GroupedAttention";

  struct Hidden {
    Value mask;
    Value starts;
    Value lengths;
    Attributes attributes;
  };

  std::optional<float> given_scale() const {
    const float given = f_.lenient().attribute<float>("scale");
    const bool is_given = given != 0 || (may_scale_by_zero && f_.lenient().has_attribute("scale"));
    return is_given ? std::optional{given} : std::nullopt;
  }

  Value scale() const {
    const std::optional<float> given = given_scale();
    return given ? f_.number(*given, q)
                 : f_("Reciprocal", {f_("Sqrt", {f_.cast(f_.dims(q, 3), f_.type(q))})});
  }

  // Finds the queries whose keys are all masked, which must output zeros. The softmax of their bias
  // is NaN. It would also be NaN for a bias of NaN or plus infinity, so those are cleared first.
  Value sees_no_key() const {
    const Value is_spoilt = f_("IsNaN", {f_("Add", {bias_, f_.number(-HUGE_VAL, bias_)})});
    return f_("IsNaN", {f_("Softmax", {f_("Where", {is_spoilt, f_.number(0, bias_), bias_})})});
  }

  Value grouped(Value x) const {
    return x ? f_("tenon.GroupHeads", {f_.cast(x, f_.type(k)), k}) : x;
  }
  Value ungrouped(Value y) const {
    return f_.reshape(y, f_.join({f_.dims(q, 0, 3), f_.dims(y, 4)}));
  }
  Value transposed_keys() const {
    return f_("Transpose", {grouped(k)}, {{"perm", {0, 1, 2, 4, 3}}});
  }

  Value seen(Stage stage, Value x) const {
    if (shown_ && shown_->second == stage) f_.output(shown_->first, x);
    return x;
  }

  FunctionBuilder& f_;
  Hidden hidden_;
  bool is_decoder_ = false;
  Value bias_;
  std::optional<std::pair<Index, Stage>> shown_;
};

// For the functions that keep a cache in 16 bits, and widen the rest themselves.
inline constexpr auto all_floats = kernel_types(float_types);

inline Workload attention_workload(Attributes attributes = {}) {
  const Shape x = attributes.empty() ? Shape{1, 12, 128, 64} : Shape{1, 128, 768};
  return {{x, x, x}, std::move(attributes), 4.0 * 12 * 128 * 128 * 64};
}

}  // namespace tenon::ops::inline TENON_ABI::detail
