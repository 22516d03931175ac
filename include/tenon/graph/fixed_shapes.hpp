// The shapes that are the same in every run, found with the operators' own shape rules.
#pragma once

#include <tenon/graph/bind_graph.hpp>
#include <tenon/kernel/bound_kernel.hpp>

namespace tenon::detail {

// A node's arguments in the layout of `Slots`.
struct NodeArguments {
  NodeArguments(const Node& node, const Schema& schema)
      : input_count{static_cast<int>(std::max(node.inputs.size(), schema.inputs.size()))},
        output_count{static_cast<int>(std::max(node.outputs.size(), schema.outputs.size()))} {
    ids.reserve(input_count + output_count + node.captures.size());
    ids = node.inputs;
    ids.resize(input_count, no_value);
    ids.insert(ids.end(), node.outputs.begin(), node.outputs.end());
    ids.resize(input_count + output_count, no_value);
    ids.insert(ids.end(), node.captures.begin(), node.captures.end());
  }

  bool is_output(Index position) const {
    return position >= input_count && position < input_count + output_count;
  }
  Slots over(const Slot* first) const { return {first, input_count, output_count}; }

  int input_count;
  int output_count;
  std::vector<ValueId> ids;
};

class FixedShapes {
 public:
  explicit FixedShapes(const Graph& graph) : graph_{graph}, shapes_(graph.values.size()) {
    for (const ValueId id : graph.inputs) {
      const Value& input = graph.values[id];
      try {
        shapes_[id] = input.fixed_shape();
        if (shapes_[id]) shapes_[id]->count();
      } catch (...) {
        rethrow_in(text("input ", Quoted{input.name}));
      }
    }
  }

  // A value's type, with its shape and its elements where they never change.
  Slot slot(ValueId id) const {
    if (id == no_value) return {};
    const Value& value = graph_.values[id];
    if (value.is_constant()) return Slot::of(value.initializer);
    const std::optional<Shape>& shape = shapes_[id];
    return shape ? Slot{value.type, &*shape, shape->count()} : Slot{value.type};
  }

  std::vector<Slot> slots(const NodeArguments& arguments) const {
    std::vector<Slot> all;
    all.reserve(arguments.ids.size());
    for (const ValueId id : arguments.ids) all.push_back(slot(id));
    return all;
  }

  // For a shape that is known in some other way.
  void set(ValueId id, const Shape& shape) { shapes_[id] = shape; }

  // Call it for each node in order. Returns whether the node's output shapes are now known.
  bool infer(const Node& node, const OperatorEntry& entry) {
    if (entry.expand != nullptr) return false;  // a function has no shape rule
    const NodeArguments arguments{node, entry.schema};
    const std::vector<Slot> known = slots(arguments);
    for (Index i = 0; i < arguments.input_count; ++i) {
      const Slot& input = known[i];
      if (!input.present()) continue;
      if (input.shape == nullptr ||
          (entry.schema.input(i).is(Arg::decides_shape) && !input.has_values()))
        return false;
    }
    std::vector<Shape> outputs(arguments.output_count);
    try {
      infer_shapes(entry.shape, node.attributes, arguments.over(known.data()), outputs);
    } catch (const Error&) {
      return false;  // The node may be in a branch that never runs. If it does, planning reports
                     // this.
    }
    bool complete = true;
    for (Index i = 0; i < std::ssize(node.outputs); ++i) {
      if (node.outputs[i] == no_value) continue;
      if (entry.schema.output(i).is(Arg::late)) {
        complete = false;
      } else {
        shapes_[node.outputs[i]] = outputs[i];
      }
    }
    return complete;
  }

 private:
  const Graph& graph_;
  std::vector<std::optional<Shape>> shapes_;
};

// Whether the node's outputs depend on nothing but its inputs, and have shapes known beforehand.
inline bool can_run_early(const Node& node, const Schema& schema) {
  const auto is_late = [](const Parameter& output) { return output.is(Arg::late); };
  return !schema.is(Trait::random) &&
         std::none_of(node.attributes.begin(), node.attributes.end(), subgraph_in) &&
         std::none_of(schema.outputs.begin(), schema.outputs.end(), is_late);
}

}  // namespace tenon::detail
