// When an output can take the memory of an input.
#pragma once

#include <tenon/plan/draft.hpp>

namespace tenon::detail {

inline bool is_alone_in_wave(const PlanDraft& draft, const KernelNode& node) {
  const KernelNode* at = &node;
  return (at == &draft.segment.nodes.front() || at[-1].wave != node.wave) &&
         (at == &draft.segment.nodes.back() || at[1].wave != node.wave);
}

// An input that the first output may overwrite. `standalone` says whether to look among standalone
// tensors or in the arena.
inline const Place* reusable_input(const PlanDraft& draft, const KernelNode& node,
                                   const Slot& output, bool standalone) {
  const NodeArguments& arguments = node.arguments;
  const Schema& schema = node.kernel.schema();
  const auto fits = [&](Index i) {
    const Slot& input = draft.places[arguments.ids[i]].slot;
    return i < arguments.input_count && schema.input(i).is(Arg::reusable) &&
           input.type == output.type && input.strides == nullptr && *input.shape == *output.shape;
  };
  for (Index i = 0; i < arguments.input_count; ++i) {
    if (arguments.ids[i] == no_value || !fits(i)) continue;
    const Place& input = draft.places[arguments.ids[i]];
    const int buffer = input.buffer;
    bool free = buffer >= 0 && (input.standalone >= 0) == standalone &&
                (!standalone || input.skip == 0) && draft.buffers[buffer].last_use == node.wave &&
                is_alone_in_wave(draft, node);
    // The node may also read the same memory as another argument, or through a view.
    for (Index k = 0; free && k < std::ssize(arguments.ids); ++k) {
      const ValueId other = arguments.ids[k];
      free = other == no_value || draft.places[other].buffer != buffer ||
             (fits(k) && draft.places[other].skip == input.skip);
    }
    if (free) return &input;
  }
  return nullptr;
}

// Lays out a state that is carried. Returns the old state, if the new one fits over it.
inline const Place* grow_in_place(PlanDraft& draft, const KernelNode& node, Index position,
                                  Place& place) {
  const Place& old = draft.places[node.arguments.ids[position]];
  const Shape& before = *old.slot.shape;
  const Shape& shape = *place.slot.shape;
  if (old.capacity.axis == Capacity::none || before.rank() != shape.rank() || place.slot.size == 0)
    return nullptr;
  if (before == shape) {
    if (!node.kernel.schema().output(position).is(Arg::appended)) return nullptr;
    if (old.capacity.is_spare()) draft.set_capacity(place, old.capacity);
    return &old;
  }
  const int axis = growing_axis(before, shape, node.appended_axis);
  draft.set_capacity(place, old.capacity.grown(axis, shape[axis]));
  const bool fits =
      old.capacity == place.capacity && old.capacity.of(before) == place.capacity.of(shape);
  return fits ? &old : nullptr;
}

}  // namespace tenon::detail
