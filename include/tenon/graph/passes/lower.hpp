// Leaves only nodes that have kernels: expands functions, and casts around a node that runs in
// other types than it was given.
#pragma once

#include <map>
#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pass_switches.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

class Lowering {
 public:
  // With `stays_wide`, a 16-bit float is not rounded between two nodes that compute in float.
  Lowering(BoundGraph& graph, bool stays_wide) : graph_{graph}, stays_wide_{stays_wide} {}

  void run() {
    for (const NodeId id : graph_.nodes()) {
      const KernelMatch& match = graph_.match(id);
      if (!match.needs_casts && match.entry->expand == nullptr &&
          moved_constraint(graph_.node(id), match) < 0)
        continue;
      try {
        add(graph_.node(id), 0);
      } catch (...) {
        rethrow_in(node_label(graph_.node(id)));
      }
      for (Node& part : std::exchange(parts_, {})) graph_.insert(id, std::move(part));
      graph_.remove(id);
    }
  }

 private:
  static constexpr int deepest_function = 32;

  class Body final : public FunctionBuilder {
   public:
    Body(Lowering& owner, const Schema& schema, const Node& node, Slots slots, int depth)
        : FunctionBuilder{schema, node.attributes, slots},
          owner_{owner},
          graph_{owner.graph_},
          node_{node},
          depth_{depth} {}

    Value input(Index i) const override { return {has_input(i) ? node_.inputs[i] : no_value}; }
    bool holds(std::string_view op_type) const override {
      const Node part = part_of(node_, op_type, {}, {});
      return !graph_.table().find(part.domain, part.op_type).empty();
    }
    DataType type(Value value) const override {
      return value ? graph_.value(value.id).type : DataType{};
    }
    Tensor known(Value value) const override {
      return value && graph_.value(value.id).is_constant() ? graph_.value(value.id).initializer
                                                           : Tensor{};
    }

    Value constant(const Tensor& values) override {
      return {owner_.new_value(node_, values.type(), values)};
    }

    Value widened(Value value) override {
      if (!half_float_types.contains(type(value))) return value;
      has_widened_ = true;
      const auto found = owner_.unrounded_.find(value.id);
      return {found != owner_.unrounded_.end()
                  ? found->second
                  : owner_.copy_as(node_, value.id, type_of<float>, depth_)};
    }

    std::vector<Value> node(std::string_view op_type, Values inputs, const Attributes& attributes,
                            int outputs) override {
      Node part = part_of(node_, op_type, {}, {});
      part.attributes = attributes;
      for (const Value input : inputs) part.inputs.push_back(input.id);
      std::vector<Value> results(outputs);
      for (Value& result : results) result.id = part.outputs.emplace_back(owner_.new_value(node_));
      for (const Attribute& attribute : attributes) pass_captures(subgraph_in(attribute), part);
      try {
        owner_.add(std::move(part), depth_ + 1);
      } catch (...) {
        rethrow_in(text("it expands to ", op_type));
      }
      return results;
    }

    void output(Index i, Value value) override {
      if (!has_output(i)) return;
      if (has_widened_ && owner_.stays_wide_ && type(value) == type_of<float> &&
          half_float_types.contains(output_type(i)))
        owner_.unrounded_[node_.outputs[i]] = value.id;
      results_.emplace_back(cast(value, output_type(i)).id, node_.outputs[i]);
    }

    // Connects the results to the node's outputs. The body node that computes a result writes the
    // output directly; an input or a constant goes through an Identity.
    void finish(std::size_t first_node, ValueId first_value) {
      if (std::ssize(results_) !=
          std::ssize(node_.outputs) -
              std::count(node_.outputs.begin(), node_.outputs.end(), no_value))
        fail("the operator's function does not give each output once");
      for (auto result = results_.begin(); result != results_.end(); ++result) {
        const auto [from, to] = *result;
        if (from < first_value || graph_.value(from).is_constant()) {
          owner_.add(part_of(node_, "Identity", {from}, {to}), depth_ + 1);
          continue;
        }
        for (Node& part : std::span{owner_.parts_}.subspan(first_node)) {
          std::replace(part.inputs.begin(), part.inputs.end(), from, to);
          std::replace(part.outputs.begin(), part.outputs.end(), from, to);
        }
        for (auto later = result; later != results_.end(); ++later)
          later->first = later->first == from ? to : later->first;
      }
    }

   private:
    void pass_captures(const Graph* subgraph, Node& part) const {
      auto captured = node_.captures.begin();
      for (const Attribute& own : node_.attributes) {
        if (subgraph_in(own) == nullptr) continue;
        const auto end = captured + std::ssize(subgraph_in(own)->captures);
        if (subgraph_in(own) == subgraph) part.captures.insert(part.captures.end(), captured, end);
        captured = end;
      }
    }

    Lowering& owner_;
    BoundGraph& graph_;
    const Node& node_;
    int depth_;
    bool has_widened_ = false;
    std::vector<std::pair<ValueId, ValueId>> results_;
  };

  static Node part_of(const Node& cause, std::string_view op_type, std::vector<ValueId> inputs,
                      std::vector<ValueId> outputs) {
    Node part{.name = cause.name,
              .op_type = {},
              .inputs = std::move(inputs),
              .outputs = std::move(outputs),
              .position = cause.position,
              .expanded_from = cause.expanded_from.empty() ? cause.op_type : cause.expanded_from};
    part.set_operator(op_type);
    part.opset = part.domain.empty() ? FunctionBuilder::opset : 1;
    return part;
  }

  ValueId new_value(const Node& cause, DataType type = {}, const Tensor& values = {}) {
    return graph_.add_value(
        {{text(cause.op_type, "/", graph_.graph().values.size()), type}, values});
  }

  void add(Node node, int depth) {
    if (depth > deepest_function)
      fail("functions are nested more than ", deepest_function, " deep");
    const KernelMatch match = graph_.bind(node);
    if (match.needs_casts) return add_between_casts(std::move(node), match, depth);
    if (match.entry->expand != nullptr) return expand(node, *match.entry, depth);
    if (const int moved = moved_constraint(node, match); moved >= 0) {
      KernelMatch wide = match;
      wide.computed[moved] = type_of<float>;
      return add_between_casts(std::move(node), wide, depth);
    }
    parts_.push_back(std::move(node));
  }

  void expand(const Node& node, const OperatorEntry& entry, int depth) {
    const NodeArguments arguments{node, entry.schema};
    std::vector<Slot> slots;
    slots.reserve(arguments.ids.size());
    for (const ValueId id : arguments.ids)
      slots.push_back({id == no_value ? DataType{} : graph_.value(id).type});
    const std::size_t first_node = parts_.size();
    const auto first_value = static_cast<ValueId>(graph_.graph().values.size());
    Body body{*this, entry.schema, node, arguments.over(slots.data()), depth};
    entry.expand(body);
    body.finish(first_node, first_value);
  }

  static bool reads_only_a_shape(const Schema& schema) {
    return schema.inputs.size() == 1 && schema.inputs[0].is(Arg::shape_only) &&
           schema.outputs[0].constraint < 0;
  }

  bool is_graph_input(ValueId id) const {
    const std::vector<ValueId>& inputs = graph_.graph().inputs;
    return std::find(inputs.begin(), inputs.end(), id) != inputs.end();
  }

  // A node that only moves 16-bit values that are still in float, or reads their shape, runs in
  // float too, since a cast would cut a fusion in two. Returns the constraint of those values, or
  // -1.
  int moved_constraint(const Node& node, const KernelMatch& match) const {
    const Schema& schema = match.entry->schema;
    if (unrounded_.empty() || match.entry->replaces ||
        !(schema.is(Trait::moves) || reads_only_a_shape(schema)))
      return -1;
    // A cache stays in its own type, or each run would convert the whole of it.
    if (schema.is(Trait::appends) && is_graph_input(node.inputs[0])) return -1;
    const int moved = (schema.is(Trait::moves) ? schema.outputs : schema.inputs)[0].constraint;
    if (moved < 0 || !match.entry->served[moved].types.contains(type_of<float>)) return -1;
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      if (schema.input(i).constraint == moved && unrounded_.contains(node.inputs[i])) return moved;
    }
    return -1;
  }

  void add_between_casts(Node node, const KernelMatch& match, int depth) {
    const Schema& schema = match.entry->schema;
    const auto wanted = [&](const Parameter& parameter) {
      return argument_type(parameter, match.computed[std::max(parameter.constraint, 0)]);
    };
    // A comparison, or another discontinuous function, must see the rounded 16-bit value.
    const auto is_half = [&](ValueId id) {
      return id != no_value && half_float_types.contains(graph_.value(id).type);
    };
    const bool skips_rounding = reads_only_a_shape(schema) ||
                                (std::any_of(node.outputs.begin(), node.outputs.end(), is_half) &&
                                 !schema.is(Trait::discontinuous));
    for (Index i = 0; i < std::ssize(node.inputs); ++i) {
      ValueId& id = node.inputs[i];
      if (id == no_value || schema.input(i).is(Arg::heterogeneous)) continue;
      const DataType type = wanted(schema.input(i));
      if (type == type_of<double> && is_long(id) && is_long(node.outputs[0])) {
        id = exact_double(node, id, depth);
        continue;
      }
      id = skips_rounding && type == type_of<float> && unrounded_.contains(id)
               ? unrounded_[id]
               : copy_as(node, id, type, depth);
    }
    retype_attributes(node, match);
    std::vector<Node> narrowings;
    for (Index i = 0; i < std::ssize(node.outputs); ++i) {
      ValueId& id = node.outputs[i];
      const DataType type = wanted(schema.output(i));
      if (id == no_value || graph_.value(id).type == type) continue;
      const ValueId wide = new_value(node, type);
      if (stays_wide_ && is_half(id) && type == type_of<float>) unrounded_[id] = wide;
      const bool is_exact = type == type_of<double> && is_long(id);
      narrowings.push_back(cast_node(node, wide, std::exchange(id, wide)));
      if (is_exact) narrowings.back().attributes.emplace_back("exact", 1);
    }
    add(std::move(node), depth + 1);
    for (Node& narrowing : narrowings) add(std::move(narrowing), depth + 1);
  }

  static void retype_attributes(Node& node, const KernelMatch& match) {
    const Schema& schema = match.entry->schema;
    for (std::size_t i = 0; i < schema.constraints.size(); ++i) {
      for (Attribute& attribute : node.attributes) {
        if (attribute.name != schema.constraints[i].attribute) continue;
        if (Tensor* tensor = std::get_if<Tensor>(&attribute.value))
          *tensor = converted(*tensor, match.computed[i]);
        if (Index* code = std::get_if<Index>(&attribute.value))
          *code = static_cast<Index>(match.computed[i].element);
      }
    }
  }

  Node cast_node(const Node& cause, ValueId from, ValueId to) const {
    Node cast = part_of(cause, "Cast", {from}, {to});
    cast.attributes = {{"to", graph_.value(to).type}};
    if (float8_types.contains(graph_.value(to).type)) cast.attributes.emplace_back("saturate", 0);
    return cast;
  }

  bool is_long(ValueId id) const {
    return id != no_value && types<Index, std::uint64_t>.contains(graph_.value(id).type);
  }

  // A result in 64-bit integers would silently lose the bits that a double lacks, so this cast
  // refuses such values.
  ValueId exact_double(const Node& reader, ValueId id, int depth) {
    const ValueId copy = new_value(reader, type_of<double>);
    Node cast = cast_node(reader, id, copy);
    cast.attributes.emplace_back("exact", 1);
    add(std::move(cast), depth + 1);
    return copy;
  }

  ValueId copy_as(const Node& reader, ValueId id, DataType type, int depth) {
    if (graph_.value(id).type == type) return id;
    const auto [copy, is_new] = copies_.try_emplace({id, type.element});
    if (is_new) {
      copy->second = new_value(reader, type);
      add(cast_node(reader, id, copy->second), depth + 1);
    }
    return copy->second;
  }

  BoundGraph& graph_;
  std::vector<Node> parts_;  // of the node that is being lowered
  bool stays_wide_;
  std::map<std::pair<ValueId, ElementType>, ValueId> copies_;
  std::map<ValueId, ValueId> unrounded_;
};

// The name that switches `stays_wide` on and off. It is not a separate pass, but part of lowering.
inline constexpr std::string_view skip_rounding = "skip_rounding";

inline void lower(BoundGraph& graph, const Pipeline& pipeline) {
  Lowering{graph, PassSwitches{pipeline.environment.config}.allow(skip_rounding)}.run();
}

}  // namespace tenon::detail
