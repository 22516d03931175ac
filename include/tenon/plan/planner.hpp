// Plans a segment for the shapes of its inputs. Node by node, it infers shapes, and then evaluates
// the node, makes it a view, or places its outputs and lets its kernel plan.
#pragma once

#include <tenon/plan/arrangement.hpp>
#include <tenon/plan/evaluation.hpp>
#include <tenon/plan/in_place.hpp>
#include <tenon/plan/memory_tally.hpp>
#include <tenon/plan/views.hpp>

namespace tenon::detail {

class Planner {
 public:
  Planner(const KernelGraph& graph, const Segment& segment, const StandaloneTensors& given,
          Arrangement arrangement = {})
      : draft_{graph, segment, given},
        tally_{graph.runtime->memory_limit},
        arrangement_{std::move(arrangement)} {
    for (const KernelNode& node : draft_.segment.nodes) {
      throw_if_cancelled();
      role_ = {};
      try {
        plan_node(node);
      } catch (...) {
        rethrow_in(node.label());
      }
      if (graph.has_growing_state) draft_.plan.roles.push_back(role_);
    }
  }

  const PlanDraft& draft() const { return draft_; }

  // No buffer of the arena crosses a multiple of `piece_bytes`.
  Plan plan(Index piece_bytes = INT64_MAX) && {
    Plan& plan = draft_.plan;
    plan.arena_bytes = lay_out_arena(draft_.buffers, piece_bytes);
    for (Location& location : plan.locations) {
      if (location.space == Location::Space::arena)
        location.offset += draft_.buffers[std::exchange(location.index, 0)].offset;
    }
    for (Step& step : plan.steps)
      step.scratch_offset =
          step.scratch_offset < 0 ? 0 : draft_.buffers[step.scratch_offset].offset;
    tally_.check_total(plan.arena_bytes);
    for (std::size_t id = 0; id < draft_.places.size() && !plan.roles.empty(); ++id) {
      plan.values.push_back(draft_.places[id].slot);
      plan.capacities.push_back(draft_.places[id].capacity);
    }
    return std::move(plan);
  }

 private:
  Slots gather_slots(const NodeArguments& arguments) {
    slots_.clear();
    for (const ValueId id : arguments.ids)
      slots_.push_back(id == no_value ? Slot{} : draft_.places[id].slot);
    return arguments.over(slots_.data());
  }

  void plan_node(const KernelNode& node) {
    const NodeArguments& arguments = node.arguments;
    const std::span<const ValueId> outputs = arguments.outputs();
    shapes_.resize(outputs.size());
    node.infer_shapes(gather_slots(arguments), shapes_);
    bool any_standalone = false;
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      if (outputs[i] == no_value) continue;
      draft_.places[outputs[i]].late = node.kernel.schema().output(i).is(Arg::late);
      if (!draft_.places[outputs[i]].late) draft_.set_shape(outputs[i], shapes_[i]);
      any_standalone = any_standalone || draft_.value(outputs[i]).standalone >= 0;
    }
    const Slots slots = gather_slots(arguments);
    if (node.for_shapes_alone) {
      if (!any_standalone) return;
    } else if (is_evaluated_now(node, slots)) {
      for (const Slot& output : slots.outputs()) tally_.add_output(node, output, false);
      tally_.check_total(0);
      evaluate_now(draft_, node, slots_, outputs);
      role_.is_evaluated = true;
      if (!any_standalone) return;
    } else if (!any_standalone &&
               (views_.alias(node, outputs[0]) || views_.make_views(node, slots, outputs))) {
      return;
    }
    if (const BandChain* chain = current_chain();
        chain != nullptr && !node.for_shapes_alone && slots.outputs()[0].size > 0)
      return add_stage(node, *chain);
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      if (outputs[i] != no_value) place_output(node, i, i == 0);
    }
    if (node.for_shapes_alone) return;
    // A kernel's plan may have tables as large as its outputs.
    tally_.check_largest();
    KernelPlan own = node.plan(gather_slots(arguments), draft_.graph.runtime->within_node.count());
    if (own.idle) return;
    role_.step = static_cast<int>(draft_.plan.steps.size());
    add_step(node, std::move(own));
  }

  // Step numbers are the same as in the draft that the arrangement was made from.
  const BandChain* current_chain() const {
    if (next_chain_ == arrangement_.chains.size()) return nullptr;
    const BandChain& chain = arrangement_.chains[next_chain_];
    return draft_.plan.steps.size() >= chain.first_step ? &chain : nullptr;
  }

  // All the stages run together, at the time of the last.
  void add_stage(const KernelNode& node, const BandChain& chain) {
    Plan& plan = draft_.plan;
    const ValueId output = node.arguments.ids[node.arguments.input_count];
    const std::size_t stage = plan.steps.size() - chain.first_step;
    if (stage + 1 < chain.steps) {
      draft_.places[output].band_stage = static_cast<int>(stage);
    } else {
      place_output(node, 0, false);
    }
    add_step(node,
             {.state = {}, .operations = node.plan(gather_slots(node.arguments), 1).operations});
    if (stage + 1 < chain.steps) return;

    ++next_chain_;
    std::vector<BandStage> stages = band_stages(plan, chain.first_step, chain.steps);
    for (std::size_t s = 0; s < chain.steps; ++s) {
      const KernelNode& member = *plan.steps[chain.first_step + s].node;
      stages[s].label = member.label();
      for (const ValueId id : member.arguments.ids) {
        if (id != no_value && draft_.places[id].buffer >= 0)
          draft_.keep_until(draft_.places[id].buffer, node.wave);
      }
    }
    Step& first = plan.steps[chain.first_step];
    first.bands =
        std::make_shared<const BandRun>(BandWalk{std::move(stages), chain.cut.axis}, chain.cut,
                                        draft_.graph.runtime->within_node.count());
    first.scratch_bytes = first.bands->scratch_bytes();
    first.scratch_offset = draft_.new_buffer(first.scratch_bytes, node.wave);
  }

  // Returns whether the value is part of another, or the whole that has such parts.
  bool place_in_whole(const KernelNode& node, ValueId id) {
    Place& place = draft_.places[id];
    if (const auto found = arrangement_.parts.find(id); found != arrangement_.parts.end()) {
      const Arrangement::Part& part = found->second;
      if (draft_.places[part.whole].buffer < 0)
        draft_.share_buffer(part.whole, draft_.new_buffer(part.whole_bytes, node.wave));
      draft_.share_buffer(id, draft_.places[part.whole].buffer);
      place.skip = part.skip;
      if (part.strides) place.slot.strides = &draft_.plan.strides.emplace_front(*part.strides);
    }
    return place.buffer >= 0;
  }

  void place_output(const KernelNode& node, Index position, bool may_overwrite) {
    const ValueId id = node.arguments.ids[node.arguments.input_count + position];
    Place& place = draft_.places[id];
    if (place_in_whole(node, id)) {
      tally_.add_output(node, place.slot, true);
      return;
    }
    place.standalone = draft_.value(id).standalone;
    const Place* reused = may_overwrite && !place.late
                              ? reusable_input(draft_, node, place.slot, place.standalone >= 0)
                              : nullptr;
    if (place.standalone < 0) {
      const Index bytes = tally_.add_output(node, place.slot, true);
      if (reused != nullptr) place.skip = reused->skip;
      return draft_.share_buffer(
          id, reused != nullptr ? reused->buffer : draft_.new_buffer(bytes, node.wave));
    }
    if (draft_.value(id).extends != no_value) reused = grow_in_place(draft_, node, position, place);
    Slot allocated = place.slot;
    if (place.capacity.is_spare()) allocated.size = place.capacity.of(*allocated.shape).count();
    tally_.add_output(node, allocated, false);
    draft_.plan.standalone_outputs.push_back({place.standalone, place.slot.type, place.slot.shape,
                                              &node, reused == nullptr ? -1 : reused->standalone,
                                              place.capacity});
  }

  void add_step(const KernelNode& node, KernelPlan own) {
    const NodeArguments& arguments = node.arguments;
    Plan& plan = draft_.plan;
    const int scratch =
        own.scratch_bytes > 0 ? draft_.new_buffer(own.scratch_bytes, node.wave) : -1;
    plan.steps.push_back({node.kernel.run_function(), node.instance(), std::move(own.state), &node,
                          scratch, own.scratch_bytes, static_cast<int>(plan.slots.size()),
                          arguments.input_count, arguments.output_count, node.wave, own.operations,
                          own.inputs_of_any_shape});
    for (const ValueId id : arguments.ids) {
      const Place place = id == no_value ? Place{} : draft_.places[id];
      if (plan.locations.emplace_back(place.location()).space == Location::Space::tensor)
        plan.slots_in_tensors.push_back(static_cast<int>(plan.slots.size()));
      plan.slots.push_back(place.slot);
    }
  }

  PlanDraft draft_;
  ViewPlanner views_{draft_};
  MemoryTally tally_;
  Arrangement arrangement_;
  std::size_t next_chain_ = 0;
  Plan::NodeRole role_;
  std::vector<Slot> slots_;
  std::vector<Shape> shapes_;
};

// For the CPU. An arrangement needs all the shapes, so a plan that has one is drafted twice.
inline Plan plan_segment(const KernelGraph& graph, const Segment& segment,
                         const StandaloneTensors& given) {
  Planner first{graph, segment, given};
  Arrangement arrangement = Arranger{first.draft()}.arrange();
  if (arrangement.is_empty()) return std::move(first).plan();
  return Planner{graph, segment, given, std::move(arrangement)}.plan();
}

// The segment's plan for these inputs, from its cache or new. With a null key, it is not cached.
inline std::shared_ptr<const Plan> plan_for(const KernelGraph& kernel_graph, const Segment& segment,
                                            const StandaloneTensors& given, const PlanKey* key) {
  std::shared_ptr<const Plan> plan = key == nullptr ? nullptr : segment.plans.find(*key);
  if (plan != nullptr) return plan;
  traced(kernel_graph.runtime->tracer.get(), "plan", "plan",
         [&] { plan = std::make_shared<const Plan>(plan_segment(kernel_graph, segment, given)); });
  if (key != nullptr) segment.plans.add(*key, plan);
  return plan;
}

// Returns false if the inputs that decide shapes are too large to make a key of.
inline bool make_plan_key(const KernelGraph& kernel_graph, const Segment& segment,
                          const StandaloneTensors& given, PlanKey& key) {
  constexpr Index most_bytes = 4096;
  key.clear();
  for (const int input : segment.inputs) {
    const SegmentValue& value = segment.values[input];
    const Tensor& tensor = given.tensors[kernel_graph.values[value.id].standalone];
    const Capacity capacity = given.capacities[kernel_graph.values[value.id].standalone];
    key.push_back(capacity.axis);
    if (capacity.is_spare()) key.push_back(capacity.size);
    key.push_back(tensor.shape().rank());
    key.insert(key.end(), tensor.shape().begin(), tensor.shape().end());
    if (!value.decides_shape || tensor.size() == 0) continue;
    if (!tensor.type().is_plain() || tensor.bytes() > most_bytes) return false;
    const std::size_t filled = key.size();
    key.resize(filled + divide_up(tensor.bytes(), sizeof(Index)));
    std::memcpy(&key[filled], tensor.data(), tensor.bytes());
  }
  return true;
}

}  // namespace tenon::detail
