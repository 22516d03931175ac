#pragma once

#include <set>
#include <tenon/graph/passes/lower.hpp>

namespace tenon::detail {

// How many bytes folding the node would add to the constants. None if it reads anything else.
inline std::optional<Index> growth_from_folding(const Graph& graph, const NodeArguments& arguments,
                                                std::span<const Slot> slots, const Schema& schema) {
  Index growth = 0;
  std::set<ValueId> counted;  // an input that is given many times is still stored once
  for (Index i = 0; i < std::ssize(slots); ++i) {
    const Slot& slot = slots[i];
    if (!slot.present()) continue;
    if (slot.shape == nullptr) return std::nullopt;
    if (arguments.is_output(i)) {
      growth = checked_add(growth, slot.type.bytes(slot.size));
    } else if (!schema.input(i).is(Arg::shape_only)) {
      if (!graph.values[arguments.ids[i]].is_constant()) return std::nullopt;
      if (counted.insert(arguments.ids[i]).second) growth -= slot.type.bytes(slot.size);
    }
  }
  return growth;
}

enum class FoldRound : std::uint8_t { before_patterns, last, for_a_file };

// Replaces each node that reads only constants, or only dimensions that are known, by its result.
// The kernels and options are those of a run, so folding changes no answer.
class ConstantFolder {
 public:
  ConstantFolder(BoundGraph& graph, const Pipeline& pipeline, FoldRound round)
      : graph_{graph},
        environment_{pipeline.environment},
        round_{round},
        has_providers_{pipeline.placement != nullptr},
        room_{environment_.config[options::fold_total].count} {}

  void run() {
    for (const NodeId id : graph_.nodes()) {
      if (!graph_.contains(id)) continue;
      graph_.refresh(id);
      if (!can_run_early(graph_.node(id), graph_.schema(id))) continue;
      std::vector<Tensor> results = known_elements(graph_.node(id));
      if (results.empty()) results = evaluate(id);
      if (results.empty()) continue;
      const Node node = graph_.node(id);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != no_value)
          graph_.make_constant(node.outputs[i], std::move(results[i]));
      }
      graph_.remove(id);
      node.for_each_use([&](ValueId input) { graph_.prune(input); });
    }
  }

 private:
  std::vector<Tensor> known_elements(const Node& node) const {
    if (node.outputs.size() != 1 || node.outputs[0] == no_value) return {};
    const SymbolicValue& known = graph_.analyzed().known[node.outputs[0]];
    if (!known.shape || !known.elements || has_symbols(known.elements->dims())) return {};
    return {Tensor::of<Index>(*known.shape, {known.elements->begin(), known.elements->end()})};
  }

  // Nothing if the node is to stay.
  std::vector<Tensor> evaluate(NodeId id) {
    const Node& node = graph_.node(id);
    const KernelMatch& match = graph_.match(id);
    const Schema& schema = match.entry->schema;
    if (match.functions->run == nullptr || !node.epilogue.empty()) return {};
    const NodeArguments arguments{node, schema};
    const std::vector<Slot> slots = graph_.analyzed().slots(arguments);
    try {
      const std::optional<Index> growth =
          growth_from_folding(graph_.graph(), arguments, slots, schema);
      if (!growth) return {};
      const auto rule = graph_.rules(id).folding;
      Folding wish = rule == nullptr ? Folding::usual : rule(graph_, node);
      if (wish == Folding::whatever_its_size_after_patterns)
        wish = round_ == FoldRound::before_patterns && !has_providers_ ? Folding::after_patterns
                                                                       : Folding::whatever_its_size;
      if (wish == Folding::only_for_a_run && round_ != FoldRound::last) return {};
      if (wish == Folding::after_patterns && round_ == FoldRound::before_patterns) return {};
      const bool may_grow = wish == Folding::whatever_its_size && round_ != FoldRound::for_a_file;
      if (!may_grow && *growth > std::min(environment_.config[options::fold_limit].count, room_))
        return {};
      throw_if_cancelled();
      const BoundKernel kernel{schema,          match.entry->shape,           *match.functions,
                               node.attributes, arguments.over(slots.data()), environment_};
      std::vector<Tensor> results = kernel.evaluate(slots, arguments.input_count);
      if (!may_grow) room_ -= std::max<Index>(*growth, 0);
      return results;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error&) {
      return {};  // If the node ever runs, the run reports this.
    }
  }

  BoundGraph& graph_;
  const KernelEnvironment& environment_;
  FoldRound round_;
  bool has_providers_;
  Index room_;  // bytes that the constants may still grow by
};

template <FoldRound Round>
void fold_constants(BoundGraph& graph, const Pipeline& pipeline) {
  ConstantFolder{graph, pipeline, Round}.run();
}

// For a graph that must keep its own operators: folds a lowered copy, whose values have the same
// numbers, and takes over its constants.
inline void fold_through_lowering(BoundGraph& graph, const Pipeline& pipeline) {
  Graph copy = graph.graph();
  for (const Node& node : graph.graph().nodes) {
    std::copy_if(node.outputs.begin(), node.outputs.end(), std::back_inserter(copy.outputs),
                 [](ValueId id) { return id != no_value; });
  }
  BoundGraph lowered{std::move(copy), pipeline.table, pipeline.environment};
  lowered.bind();
  Lowering{lowered, false}.run();
  lowered.settle();
  fold_constants<FoldRound::for_a_file>(lowered, pipeline);
  const auto is_folded = [&](ValueId id) {
    return id == no_value ||
           (lowered.constant(id) != nullptr && lowered.value(id).type.is_tensor());
  };
  for (const NodeId id : graph.nodes()) {
    const std::vector<ValueId>& outputs = graph.node(id).outputs;
    if (!std::all_of(outputs.begin(), outputs.end(), is_folded)) continue;
    for (const ValueId output : outputs) {
      if (output != no_value) graph.make_constant(output, lowered.value(output).initializer);
    }
    graph.remove(id);
  }
}

}  // namespace tenon::detail
