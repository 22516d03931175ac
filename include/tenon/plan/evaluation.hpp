// Nodes that only compute shapes run once, while a plan is made.
#pragma once

#include <tenon/plan/draft.hpp>

namespace tenon::detail {

inline bool is_evaluated_now(const KernelNode& node, const Slots& slots) {
  // A result this small is cheaper to keep in the plan than to compute in every run.
  constexpr Index largest_kept_result = 1024;
  if (node.decides_shape || !node.from_shapes) return node.decides_shape;
  for (Index i = 0; i < slots.input_count; ++i) {
    const Slot& input = slots.inputs()[i];
    if (input.present() && !input.has_values() &&
        !node.kernel.schema().input(i).is(Arg::shape_only))
      return false;
  }
  return std::all_of(slots.outputs().begin(), slots.outputs().end(),
                     [](const Slot& output) { return output.size <= largest_kept_result; });
}

inline void evaluate_now(PlanDraft& draft, const KernelNode& node, std::span<const Slot> slots,
                         std::span<const ValueId> outputs) {
  std::vector<Tensor> results = node.kernel.evaluate(slots, node.arguments.input_count);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == no_value) continue;
    draft.places[outputs[i]].slot.data = results[i].mutable_data();
    draft.places[outputs[i]].evaluated = true;
    draft.plan.evaluated.push_back(std::move(results[i]));
  }
}

}  // namespace tenon::detail
