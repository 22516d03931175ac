// Decomposes a mask that a graph computes in full, as [queries, keys], into terms whose sizes are
// only linear in the sequence length.
#pragma once

#include <map>
#include <tenon/ops/attention/spelling.hpp>

namespace tenon::ops::inline TENON_ABI::detail {

class SpelledMask : Spelling {
 public:
  // A key is visible if it is in [begins + begin_offset, ends + end_offset) and `padding` is not
  // zero there. The other keys' scores get the penalty, and all get the addend.
  struct Terms {
    ValueId addend = no_value;
    ValueId begins = no_value;
    ValueId ends = no_value;
    ValueId span = no_value;  // the Range of key indices; broadcast if it has one element
    ValueId padding = no_value;
    ValueId items = no_value;  // the row indices into `padding`, if it is gathered
    Index begin_offset = 0;
    Index end_offset = 0;
    std::optional<float> penalty{};
  };

  explicit SpelledMask(GraphEditor& graph) : Spelling{graph} {}

  // A mask that is not recognised becomes the addend as it is.
  Terms read(ValueId mask, NodeId reader) {
    reader_ = reader;
    Terms terms;
    if (mask != no_value && !add_bias(mask, terms, 0)) terms = {mask};
    if (terms.addend != no_value) terms.addend = as_float(terms.addend);
    return terms;
  }

 private:
  // The max depth of the search through each node's inputs.
  static constexpr int deepest = 12;

  // A Range 0, 1, 2, ... that lies along `axis`, where 1 is the last axis.
  struct Count {
    ValueId range = no_value;
    Index axis = 0;
  };

  Count as_count(ValueId id, int depth = 0) const {
    if (id == no_value || depth > deepest || graph_.value(id).type != type_of<Index>) return {};
    if (uniform(operand(id, "Range", 0)) == 0 && uniform(operand(id, "Range", 2)) == 1)
      return {id, 1};
    if (uniform(operand(id, "Add", 1)) == 0 && graph_.rank(operand(id, "Add", 1)) == 0)
      return as_count(operand(id, "Add"), depth + 1);
    if (const std::vector<Index> axes = added_axes(id); !axes.empty()) {
      Count count = as_count(operand(id, "Unsqueeze"), depth + 1);
      for (const Index axis : axes) count.axis += count.axis >= axis ? 1 : 0;
      return count;
    }
    return as_count(operand(id, "Expand"), depth + 1);
  }

  // The value before it is broadcast over heads and queries, or `no_value` if it is not.
  ValueId per_key(ValueId id, int depth = 0) {
    if (id == no_value || depth > deepest) return no_value;
    if (dim_from_end(id, 2) == 1 && dim_from_end(id, 3) == 1) return id;
    if (const auto found = per_key_.find(id); found != per_key_.end()) return found->second;
    const ValueId result = find_per_key(id, depth);
    return per_key_[id] = result;
  }

  ValueId find_per_key(ValueId id, int depth) {
    const NodeId source = graph_.producer(id);
    if (graph_.is(source, "Expand")) return per_key(operand(id, "Expand"), depth + 1);
    if (!graph_.is(source, Trait::elementwise) || graph_.is(source, Trait::random)) return no_value;
    Node copy = graph_.node(source);
    if (is_always_true(id)) return graph_.add_constant(copy, "/true", Tensor::scalar(true));
    for (ValueId& input : copy.inputs) {
      if (input == no_value) continue;
      input = per_key(input, depth + 1);
      if (input == no_value) return no_value;
    }
    return insert(reader_, std::move(copy));
  }

  bool is_always_true(ValueId id) const {
    return uniform(operand(id, "GreaterOrEqual", 1)) == 0 &&
           as_count(operand(id, "GreaterOrEqual")).range != no_value;
  }

  ValueId as_float(ValueId id) {
    if (graph_.value(id).type == type_of<float>) return id;
    ValueId& result = floats_.try_emplace(id, no_value).first->second;
    if (result == no_value)
      result = insert(reader_, {.op_type = "Cast",
                                .inputs = {id},
                                .outputs = {},
                                .attributes = {{"to", type_of<float>}}});
    return result;
  }

  bool add_bias(ValueId id, Terms& terms, int depth) {
    if (id == no_value || depth++ > deepest) return false;
    if (const ValueId row = per_key(id); row != no_value)
      return std::exchange(terms.addend, row) == no_value;
    if (const ValueId input = before_repeats(id); input != id) return add_bias(input, terms, depth);
    if (const ValueId left = operand(id, "Add"); left != no_value)
      return add_bias(left, terms, depth) && add_bias(operand(id, "Add", 1), terms, depth);
    const std::optional<double> where_true = uniform(operand(id, "Where", 1));
    const std::optional<double> where_false = uniform(operand(id, "Where", 2));
    if (!where_true || !where_false || terms.penalty || (where_true != 0 && where_false != 0))
      return false;
    terms.penalty = static_cast<float>(*where_true + *where_false);
    constexpr float hiding = -6e4F;
    return *terms.penalty <= hiding &&
           add_condition(operand(id, "Where"), where_true == 0, terms, depth);
  }

  // Looks back through a node that only repeats or widens its input.
  ValueId before_repeats(ValueId id) const {
    if (const ValueId input = operand(id, "Tile"); input != no_value) {
      const std::vector<Index> repeats = list(id);
      const bool repeats_heads =
          repeats.size() == 4 && repeats[0] == 1 && repeats[2] == 1 && repeats[3] == 1;
      return repeats_heads ? input : id;
    }
    if (const std::vector<Index> axes = added_axes(id); !axes.empty()) {
      const bool is_leading = axes[0] > 2 && dim_from_end(id, 3) == 1 && dim_from_end(id, 4) == 1;
      return is_leading ? operand(id, "Unsqueeze") : id;
    }
    return before_widening(before(id, "Expand"));
  }

  // Adds to `terms` the condition that a key is visible only where the value equals `wanted`.
  bool add_condition(ValueId id, bool wanted, Terms& terms, int depth) {
    if (id == no_value || depth++ > 2 * deepest) return false;
    if (uniform(id) == (wanted ? 1 : 0) || (wanted && is_always_true(id))) return true;
    if (const ValueId input = before_repeats(id); input != id)
      return add_condition(input, wanted, terms, depth);
    if (const ValueId input = operand(id, "Not"); input != no_value)
      return add_condition(input, !wanted, terms, depth);
    const char* both = wanted ? "And" : "Or";
    if (const ValueId left = operand(id, both); left != no_value)
      return ++joins_ < 1 << 16 && add_condition(left, wanted, terms, depth) &&
             add_condition(operand(id, both, 1), wanted, terms, depth);
    if (add_comparison(id, wanted, terms)) return true;
    if (!wanted || terms.padding != no_value) return false;
    terms.padding = gathered_table(id, terms);
    if (terms.padding == no_value) terms.padding = per_key(id);
    return terms.padding != no_value && graph_.rank(id) <= 4;
  }

  bool add_comparison(ValueId id, bool wanted, Terms& terms) const {
    constexpr std::array names{"Less", "LessOrEqual", "Greater", "GreaterOrEqual"};
    for (int kind = 0; kind < std::ssize(names); ++kind) {
      for (const int side : {0, 1}) {
        const Count keys = as_count(operand(id, names[kind], side));
        const ValueId bound = before(operand(id, names[kind], 1 - side), "Expand");
        if (keys.axis != 1 || dim_from_end(bound, 1) != 1 || dim_from_end(bound, 3) != 1) continue;
        const bool is_end = ((kind < 2) == (side == 0)) == wanted;
        const bool takes_equal = (kind % 2 == 1) == wanted;
        ValueId& place = is_end ? terms.ends : terms.begins;
        if (place != no_value || (terms.span != no_value && terms.span != keys.range)) return false;
        place = bound;
        (is_end ? terms.end_offset : terms.begin_offset) = is_end == takes_equal ? 1 : 0;
        terms.span = keys.range;
        return true;
      }
    }
    return false;
  }

  // Matches `matrix[item, key]` as PyTorch's exporters write it, and returns the matrix.
  ValueId gathered_table(ValueId id, Terms& terms) const {
    Count items;
    Count keys;
    ValueId table = operand(id, "GatherND");
    if (table != no_value) {
      const ValueId pairs = operand(id, "GatherND", 1);
      items = as_count(operand(pairs, "Concat", 0));
      keys = as_count(operand(pairs, "Concat", 1));
      if (items.axis != 5 || keys.axis != 2 ||
          read_attribute<Index>(graph_.node(graph_.producer(id)).attributes, "batch_dims", 0) !=
              0 ||
          graph_.shape(pairs).value_or(Shape{}).rank() != 5 || dim_from_end(pairs, 1) != 2)
        return no_value;
    } else {
      const ValueId picked = before(before(id, "Reshape"), "Reshape");
      const ValueId places = operand(picked, "Gather", 1);
      const ValueId starts = operand(places, "Add", 1);
      const ValueId column = operand(picked, "Gather");
      const ValueId width = operand(starts, "Mul", 1);
      table = operand(column, "Flatten");
      items = as_count(operand(starts, "Mul"));
      keys = as_count(operand(places, "Add"));
      if (table == no_value || dim_from_end(column, 1) != 1 || graph_.rank(id) != 4 ||
          dim_from_end(id, 2) != 1 || dim_from_end(id, 3) != 1 || keys.axis != 1 ||
          items.axis != 4 || operand(operand(width, "Gather"), "Shape") != table ||
          uniform(operand(width, "Gather", 1)) != 1)
        return no_value;
    }
    if (graph_.rank(table) != 2 || (terms.span != no_value && terms.span != keys.range))
      return no_value;
    terms.span = keys.range;
    terms.items = items.range;
    const ValueId given = before(table, "Cast");
    return index_types.contains(graph_.value(given).type) ? given : table;
  }

  NodeId reader_ = no_node;
  int joins_ = 0;
  std::map<ValueId, ValueId> per_key_;
  std::map<ValueId, ValueId> floats_;
};

}  // namespace tenon::ops::inline TENON_ABI::detail
