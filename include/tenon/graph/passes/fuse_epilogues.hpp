// A node that takes an epilogue absorbs what follows it, in this order: a bias, an addend, a clamp,
// and any pointwise nodes. Each must be the only reader of the one before.
#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>

namespace tenon::detail {

class EpilogueFusion {
 public:
  EpilogueFusion(BoundGraph& graph, const KernelTable* device) : graph_{graph}, device_{device} {}

  void run() {
    for (const NodeId step : graph_.nodes()) {
      if (!join(step, 0) && graph_.is(step, "Add")) join(step, 1);
    }
  }

 private:
  // Limits an epilogue's length: each step copies the node, so a long chain takes quadratic time.
  static constexpr std::size_t most_steps = 16;

  // The fused node takes the step's place, so all that it reads is ready.
  bool join(NodeId step, Index side) {
    const ValueId sums = graph_.node(step).input(side);
    const NodeId source = graph_.producer(sums);
    if (source == no_node || graph_.uses(sums) != 1 || graph_.rules(source).epilogue == nullptr)
      return false;
    Node fused = graph_.node(source);
    const std::optional<EpilogueInputs> inputs = graph_.rules(source).epilogue(graph_, fused);
    if (!inputs || fused.has("activation")) return false;
    fused.inputs.resize(inputs->addend + 1, no_value);
    const bool is_linear = fused.epilogue.empty() && !fused.has("min") && !fused.has("max");
    const bool joins = graph_.is(step, "Add")
                           ? is_linear && add(fused, *inputs, graph_.node(step).inputs[1 - side])
                           : (is_linear && clamp(fused, step)) || apply(fused, step);
    if (!joins || !graph_.can_run(fused)) return false;
    fused.outputs = {graph_.node(step).outputs[0]};
    graph_.remove(source);
    graph_.replace(step, std::move(fused));
    return true;
  }

  bool add(Node& fused, const EpilogueInputs& inputs, ValueId addend) const {
    if (fused.inputs[inputs.addend] != no_value) return false;
    const Tensor* constant = graph_.constant(addend);
    const bool is_bias = inputs.columns > 0 && fused.inputs[inputs.bias] == no_value &&
                         constant != nullptr && constant->shape() == Shape{inputs.columns};
    fused.inputs[is_bias ? inputs.bias : inputs.addend] = addend;
    return true;
  }

  bool clamp(Node& fused, NodeId step) const {
    const auto rule = graph_.rules(step).clamp;
    const std::optional<ClampLimits> limits =
        rule == nullptr ? std::nullopt : rule(graph_, graph_.node(step));
    if (!limits) return false;
    if (limits->low != ClampLimits{}.low) fused.set({"min", limits->low});
    if (limits->high != ClampLimits{}.high) fused.set({"max", limits->high});
    return true;
  }

  bool apply(Node& fused, NodeId id) const {
    Node step = graph_.node(id);
    const auto present = [](const std::vector<ValueId>& ids) {
      return std::ssize(ids) - std::count(ids.begin(), ids.end(), no_value);
    };
    const auto is_float = [&](ValueId value) {
      return value != no_value && graph_.value(value).type == type_of<float>;
    };
    if (present(step.inputs) != 1 || present(step.outputs) != 1 || !is_float(step.inputs[0]) ||
        !is_float(step.outputs[0]) || !graph_.schema(id).is(Trait::elementwise) ||
        graph_.match(id).entry->replaces || fused.epilogue.size() == most_steps)
      return false;
    step.opset = graph_.opset(step);
    step.inputs.clear();
    step.outputs.clear();
    const KernelMatch match = match_step(device_ == nullptr ? graph_.table() : *device_, step);
    if (!match || (device_ == nullptr ? match.functions->pointwise == nullptr
                                      : match.functions->expression == nullptr))
      return false;
    fused.epilogue.push_back(std::move(step));
    return true;
  }

  BoundGraph& graph_;
  const KernelTable* device_;
};

inline void fuse_epilogues(BoundGraph& graph, const Pipeline& pipeline) {
  EpilogueFusion{graph, pipeline.device}.run();
}

}  // namespace tenon::detail
