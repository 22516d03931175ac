#pragma once

#include <set>
#include <tenon/graph/passes/pass.hpp>

namespace tenon::detail {

// How many bytes folding the node would add to the constants. None if it reads anything else.
inline std::optional<Index> growth_from_folding(const Graph& graph, const NodeArguments& arguments,
                                                std::span<const Slot> slots, const Schema& schema) {
  Index growth = 0;
  std::set<ValueId> counted;  // an input that is given many times is still stored once
  for (Index i = 0; i < std::ssize(slots); ++i) {
    const Slot& slot = slots[i];
    if (!slot.present()) continue;
    if (arguments.is_output(i)) {
      growth = checked_add(growth, slot.type.bytes(slot.size));
    } else if (!schema.input(i).is(Arg::shape_only)) {
      if (!graph.values[arguments.ids[i]].is_constant()) return std::nullopt;
      if (counted.insert(arguments.ids[i]).second) growth -= slot.type.bytes(slot.size);
    }
  }
  return growth;
}

enum class Folding : std::uint8_t { before_fusions, last, for_a_file };

// A fusion may take such weights as they are stored, and a file should keep them quantised.
inline bool must_wait(const Graph& graph, const Node& node, Folding round) {
  constexpr Index large = Index{1} << 20;
  if (node.is("DequantizeLinear")) return round != Folding::last;
  return round == Folding::before_fusions && node.is("Transpose") &&
         graph.values[node.inputs[0]].initializer.bytes() >= large;
}

// Weights in 16 bits are widened whatever their size, so that kernels can pack them.
inline bool widens_weights(const Graph& graph, const Node& node) {
  return node.is("Cast") && half_float_types.contains(graph.values[node.inputs[0]].type) &&
         graph.values[node.outputs[0]].type == type_of<float>;
}

// Replaces each node that reads only constants (or only a fixed shape) by its result. The kernels
// and options are those of a run, so folding changes no answer.
inline void fold_constants(Graph& graph, const PassContext& context, Folding round) {
  const std::vector<KernelMatch> matches = bind_graph(graph, context.table);
  const Index limit = context.environment.config[options::fold_limit].count;
  Index room = context.environment.config[options::fold_total].count;
  FixedShapes shapes{graph};
  std::vector<int> uses = graph.use_counts();
  std::vector<bool> dropped(graph.nodes.size());
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    const OperatorEntry& entry = *matches[i].entry;
    if (!shapes.infer(node, entry) || !can_run_early(node, entry.schema)) continue;
    if (must_wait(graph, node, round)) continue;
    const bool may_grow = round != Folding::for_a_file && widens_weights(graph, node);
    const NodeArguments arguments{node, entry.schema};
    const std::vector<Slot> slots = shapes.slots(arguments);
    std::vector<Tensor> results;
    try {
      const std::optional<Index> growth =
          growth_from_folding(graph, arguments, slots, entry.schema);
      if (!growth || (!may_grow && *growth > std::min(limit, room))) continue;
      Budget::throw_if_stopped();
      const BoundKernel kernel{entry.schema,
                               entry.shape,
                               *matches[i].functions,
                               node.attributes,
                               arguments.over(slots.data()),
                               context.environment};
      results = kernel.evaluate(slots, arguments.input_count);
      if (!may_grow) room -= std::max<Index>(*growth, 0);
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      continue;  // If the node ever runs, the run reports this.
    }
    for (std::size_t k = 0; k < node.outputs.size(); ++k) {
      if (node.outputs[k] != no_value)
        graph.values[node.outputs[k]].initializer = std::move(results[k]);
    }
    node.for_each_use([&](ValueId id) {
      if (--uses[id] == 0 && graph.values[id].is_constant()) graph.values[id].initializer = {};
    });
    dropped[i] = true;
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
