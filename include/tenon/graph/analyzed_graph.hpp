// A graph with all that has been worked out about it.
#pragma once

#include <tenon/graph/binder.hpp>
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
  std::span<const ValueId> inputs() const { return std::span{ids}.first(input_count); }
  std::span<const ValueId> outputs() const {
    return std::span{ids}.subspan(input_count, output_count);
  }

  Slots over(const Slot* first) const { return {first, input_count, output_count}; }

  int input_count;
  int output_count;
  std::vector<ValueId> ids;
};

struct AnalyzedGraph {
  Graph graph;
  std::vector<KernelMatch> matches{};  // by node
  std::vector<SymbolicValue> known{};  // by value

  // A value's type, with its shape and its elements where they are the same in every run.
  Slot slot(ValueId id) const {
    if (id == no_value) return {};
    const Value& value = graph.values[id];
    if (value.is_constant()) return Slot::of(value.initializer);
    const std::optional<Shape>& shape = known[id].shape;
    if (!shape || has_symbols(shape->dims())) return {value.type};
    return {value.type, &*shape, shape->count()};
  }

  std::vector<Slot> slots(const NodeArguments& arguments) const {
    std::vector<Slot> all;
    all.reserve(arguments.ids.size());
    for (const ValueId id : arguments.ids) all.push_back(slot(id));
    return all;
  }

  // Whether the operator's `accepts` takes such a node.
  bool is_accepted(const OperatorEntry& entry, const Node& node,
                   const KernelEnvironment& environment) const {
    if (entry.accepts == nullptr) return true;
    const NodeArguments arguments{node, entry.schema};
    const std::vector<Slot> all = slots(arguments);
    KernelReport unused;
    return entry.accepts(KernelInfo{
        entry.schema, node.attributes, arguments.over(all.data()), environment, {}, unused});
  }
};

// Whether the node's outputs depend on nothing but its inputs, and have shapes known beforehand.
inline bool can_run_early(const Node& node, const Schema& schema) {
  const auto is_late = [](const Parameter& output) { return output.is(Arg::late); };
  return !schema.is(Trait::random) && node.part == nullptr &&
         std::none_of(node.attributes.begin(), node.attributes.end(), subgraph_in) &&
         std::none_of(schema.outputs.begin(), schema.outputs.end(), is_late);
}

}  // namespace tenon::detail
