// The `group_attention` pass. Exporters repeat a decoder's keys and values for each head of a
// group, widen them, and build its mask in full. GroupedAttention needs none of that.
#pragma once

#include <tenon/ops/attention/spelled_mask.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class SpelledAttention : Spelling {
 public:
  explicit SpelledAttention(GraphEditor& graph) : Spelling{graph}, masks_{graph} {}

  void run() {
    for (const NodeId id : graph_.nodes()) {
      if (graph_.is(id, "tenon.FusedAttention"))
        rewrite_fused(id);
      else if (graph_.is(id, "tenon.GroupedAttention"))
        rewrite_grouped(id);
    }
  }

 private:
  // Looks back through Unsqueeze, Expand and Reshape that repeat the heads of K or V for a group.
  ValueId before_repeating(ValueId id) const {
    const ValueId expanded = operand(id, "Reshape");
    const ValueId single = operand(expanded, "Expand");
    if (added_axes(single) != std::vector<Index>{3} || graph_.rank(single) != 5 ||
        graph_.rank(id) != 4)
      return id;
    for (const auto& [before, after] : {std::pair{5, 4}, {2, 2}, {1, 1}}) {
      const Index size = dim_from_end(id, after);
      for (const Index earlier : {dim_from_end(single, before), dim_from_end(expanded, before)}) {
        if (size >= 0 && earlier >= 0 && size != earlier) return id;
      }
    }
    const Index heads = dim_from_end(id, 3);
    const Index group = dim_from_end(expanded, 3);
    const Index shared = dim_from_end(single, 4);
    const bool adds_heads =
        heads > 1 && (group > 1 && shared > 0 ? heads == group * shared
                      : group > 1             ? heads % group == 0
                                  : shared > 0 && heads > shared && heads % shared == 0);
    return adds_heads ? operand(single, "Unsqueeze") : id;
  }

  // Looks back through nodes that join the heads only to split them again.
  ValueId before_joining(ValueId id) const {
    const ValueId joined = before_widening(operand(id, "tenon.SplitHeads"));
    const ValueId split = before_transpose(operand(joined, "Reshape"), {0, 2, 1, 3});
    if (split == no_value) return id;
    const std::vector<Index> target = list(joined);
    const auto heads =
        read_attribute<Index>(graph_.node(graph_.producer(id)).attributes, "heads", 0);
    const bool is_undone =
        target.size() == 3 && target[0] == 0 && target[1] == 0 && dim_from_end(split, 3) == heads;
    return is_undone ? split : id;
  }

  ValueId as_stored(ValueId id) const {
    if (const ValueId split = operand(id, "tenon.SplitHeads"); graph_.rank(split) == 4) id = split;
    return before_widening(before_repeating(before_widening(before_joining(id))));
  }

  // Whether a Reshape of the keys to three axes leaves their steps as they are.
  bool keeps_steps(ValueId flat, ValueId keys) const {
    if (dim_from_end(flat, 2) == dim_from_end(keys, 2)) return true;
    const ValueId target = operand(flat, "Reshape", 1);
    const ValueId steps = operand(target, "Concat", 1);
    const ValueId shape = operand(steps, "Slice");
    return dim_from_end(operand(target, "Concat"), 1) == 1 && operand(shape, "Shape") == keys &&
           dim_from_end(shape, 1) == 4 && uniform(operand(steps, "Slice", 1)) == -2 &&
           uniform(operand(steps, "Slice", 2)) == -1;
  }

  // Looks back through a swap of the keys' last two axes. Returns `no_value` if there is none.
  ValueId before_swapping(ValueId id) const {
    id = before_widening(id);
    if (const ValueId keys = before_transpose(id, {0, 1, 3, 2}); keys != no_value) return keys;
    // One exporter merges the batch and head axes around the Transpose.
    const ValueId flat = before_transpose(operand(id, "Reshape"), {0, 2, 1});
    const ValueId keys = operand(flat, "Reshape");
    const Index depth = dim_from_end(keys, 1);
    const Index heads = dim_from_end(keys, 3);
    const bool is_swap = graph_.rank(keys) == 4 && depth > 0 && heads > 0 &&
                         dim_from_end(flat, 1) == depth && dim_from_end(id, 2) == depth &&
                         dim_from_end(id, 3) == heads && keeps_steps(flat, keys);
    return is_swap ? keys : no_value;
  }

  // Replaces K and V by their stored forms, if those agree in heads and type. Returns whether
  // either changed.
  bool use_as_stored(ValueId& k, ValueId& v) const {
    const ValueId keys = as_stored(k);
    const ValueId values = as_stored(v);
    // How often each stored head is repeated.
    const auto group = [&](ValueId id) -> Index {
      id = before_widening(before_joining(id));
      id = before_widening(before(id, "tenon.SplitHeads"));
      const ValueId stored = before_repeating(id);
      if (stored == id) return 1;
      const Index shared = dim_from_end(stored, 3);
      return shared > 0 ? dim_from_end(id, 3) / shared : dim_from_end(operand(id, "Reshape"), 3);
    };
    if (graph_.value(keys).type != graph_.value(values).type || group(k) != group(v)) return false;
    const bool changes = keys != k || values != v;
    k = keys;
    v = values;
    return changes;
  }

  static void set_terms(Node& node, const SpelledMask::Terms& terms) {
    node.inputs.resize(8, no_value);
    node.inputs[3] = terms.addend;
    node.inputs.insert(node.inputs.end(),
                       {terms.begins, terms.ends, terms.span, terms.padding, terms.items});
    node.set({"begin_offset", terms.begin_offset});
    node.set({"end_offset", terms.end_offset});
  }

  void replace(NodeId id, Node node) {
    if (graph_.can_run(node)) graph_.replace(id, std::move(node));
  }

  void rewrite_grouped(NodeId id) {
    Node node = graph_.node(id);
    if (node.inputs.size() > 8) return;
    use_as_stored(node.inputs[1], node.inputs[2]);
    const SpelledMask::Terms terms = masks_.read(node.input(3), id);
    const bool has_bounds = node.input(4) != no_value || node.input(5) != no_value;
    const bool is_finite = terms.penalty && *terms.penalty != -INFINITY;
    // The node's own bounds mask with minus infinity, and there is only one penalty for both.
    if (!(is_finite && has_bounds)) {
      set_terms(node, terms);
      if (is_finite) node.set({"penalty", *terms.penalty});
    }
    replace(id, std::move(node));
  }

  void rewrite_fused(NodeId id) {
    Node fused = graph_.node(id);
    const auto has_rank_4 = [&](ValueId input) { return graph_.rank(input) == 4; };
    if (!std::all_of(fused.inputs.begin(), fused.inputs.begin() + 3, has_rank_4) ||
        (fused.input(3) != no_value && graph_.rank(fused.input(3)).value_or(5) > 4) ||
        fused.input(4) != no_value || fused.has("zero_if_hidden"))
      return;
    double scale = 1;
    for (const Index input : {6, 7, 8, 9}) {
      const std::optional<double> factor =
          fused.input(input) == no_value ? 1 : uniform(fused.input(input));
      if (!factor) return;
      scale = input == 9 ? scale / *factor : scale * *factor;
    }
    const SpelledMask::Terms terms = masks_.read(fused.input(3), id);
    ValueId k = before_swapping(fused.inputs[1]);
    ValueId v = fused.inputs[2];
    const bool is_decoder =
        k != no_value && (use_as_stored(k, v) || operand(k, "Concat") != no_value);
    if (!is_decoder && !terms.penalty) {
      // An encoder's short sequences are faster in FusedAttention.
      if (terms.addend == fused.input(3)) return;
      // The Expand becomes a view, so it takes no memory.
      const ValueId shape =
          insert(id, {.op_type = "Shape", .inputs = {fused.inputs[3]}, .outputs = {}});
      fused.inputs[3] =
          insert(id, {.op_type = "Expand", .inputs = {terms.addend, shape}, .outputs = {}});
      return replace(id, std::move(fused));
    }
    if (k == no_value || graph_.value(k).type != graph_.value(v).type)
      k = insert(id, {.op_type = "Transpose",
                      .inputs = {fused.inputs[1]},
                      .outputs = {},
                      .attributes = {{"perm", {0, 1, 3, 2}}}});
    Node node = fused;
    node.op_type = "GroupedAttention";
    node.inputs = {fused.inputs[0], k, v};
    node.attributes = {
        {"scale", static_cast<float>(scale)},
        {"penalty", terms.penalty.value_or(-INFINITY)},
        {"spelled_heads",
         std::max({Index{1}, dim_from_end(fused.inputs[1], 3), dim_from_end(fused.inputs[2], 3)})},
        {"without_nan", read_attribute(fused.attributes, "without_nan", false) ? 1 : 0}};
    set_terms(node, terms);
    node.inputs.push_back(fused.input(3));
    replace(id, std::move(node));
  }

  SpelledMask masks_;
};

inline void group_attention(GraphEditor& graph) { SpelledAttention{graph}.run(); }

}  // namespace tenon::ops::inline TENON_ABI::detail
