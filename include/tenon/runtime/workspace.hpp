// The memory of one run at a time, and the loop that runs a program in it. A run with the shapes
// of the one before neither allocates nor locks.
#pragma once

#include <tenon/runtime/arena.hpp>
#include <tenon/runtime/planner.hpp>

namespace tenon::detail {

// The segment's plan for these inputs, from its cache or new. A key of nothing is not cached.
inline std::shared_ptr<const Plan> plan_for(const Program& program, const Segment& segment,
                                            const HeldTensors& held, const PlanKey* key) {
  std::shared_ptr<const Plan> plan = key == nullptr ? nullptr : segment.plans.find(*key);
  if (plan != nullptr) return plan;
  traced(program.runtime->tracer.get(), "plan", "plan", [&] {
    plan = std::make_shared<const Plan>(Planner{program, segment, held}.plan());
  });
  if (key != nullptr) segment.plans.add(*key, plan);
  return plan;
}

// Returns false if the inputs that decide shapes are too large to make a key of.
inline bool make_plan_key(const Program& program, const Segment& segment, const HeldTensors& held,
                          PlanKey& key) {
  constexpr Index most_bytes = 4096;
  key.clear();
  for (const int input : segment.inputs) {
    const SegmentValue& value = segment.values[input];
    const Tensor& tensor = held.tensors[program.values[value.id].held];
    key.push_back(held.rooms[program.values[value.id].held].axis);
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

class Workspace {
 public:
  explicit Workspace(const Program& program)
      : program_{&program},
        held_(program.held_count),
        rooms_(program.held_count),
        targets_(program.held_count),
        donors_(program.held_count, -1),
        states_(program.segments.size()) {}

  // Where an input goes before a run, and where a computed output is after it.
  Tensor& held(ValueId id) { return held_[program_->values[id].held]; }

  Room& room(ValueId id) { return rooms_[program_->values[id].held]; }

  const Tensor& value(ValueId id) const {
    const ProgramValue& value = program_->values[id];
    return value.held < 0 ? value.constant : held_[value.held];
  }

  // Asks for a computed value to be written straight into `target`, if that has the right shape.
  void direct(ValueId id, const Tensor* target) { targets_[program_->values[id].held] = target; }

  // Lets a computed value overwrite an input, where the plan allows and no other tensor shares it.
  void donate(ValueId input, ValueId output) {
    donors_[program_->values[output].held] = program_->values[input].held;
  }

  Index arena_bytes() const { return arena_.size(); }
  Index held_bytes() const {
    Index bytes = arena_.held_bytes();
    for (const Tensor& tensor : held_)
      bytes += tensor.defined() && !tensor.borrowed() ? tensor.bytes() : 0;
    return bytes;
  }

  void run() {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      SegmentState& state = states_[i];
      choose_plan(program_->segments[i], state);
      attach_memory(state);
      execute(state);
      for (const Plan::HeldOutput& output : state.plan->held_outputs) {
        if (!held_[output.held].defined())
          fail(output.node->label(), ": the kernel did not allocate a late output");
      }
    }
    arena_.end_run();
  }

 private:
  struct SegmentState {
    std::shared_ptr<const Plan> plan;
    PlanKey key;
    std::vector<Slot> slots;
    std::optional<const std::byte*> arena;  // that the slots point into
  };

  void choose_plan(const Segment& segment, SegmentState& state) {
    const bool keyed = make_plan_key(*program_, segment, {held_, rooms_}, key_);
    if (keyed && state.plan != nullptr && key_ == state.key) return;
    state.plan = nullptr;
    std::shared_ptr<const Plan> plan =
        plan_for(*program_, segment, {held_, rooms_}, keyed ? &key_ : nullptr);
    state.key = key_;
    state.slots = plan->slots;
    state.arena.reset();
    state.plan = std::move(plan);
  }

  void attach_memory(SegmentState& state) {
    const Plan& plan = *state.plan;
    arena_.fit(plan.arena_bytes);
    if (state.arena != arena_.data()) {
      for (const Plan::Patch& patch : plan.in_arena)
        state.slots[patch.slot].data = arena_.data() + patch.source;
      for (const Plan::Patch& patch : plan.late)
        state.slots[patch.slot].data = &held_[patch.source];
      state.arena = arena_.data();
    }
    for (const Plan::HeldOutput& output : plan.held_outputs) {
      try {
        provide(output);
      } catch (...) {
        rethrow_in(output.node->label());
      }
    }
    for (const Plan::Patch& patch : plan.in_held) {
      state.slots[patch.slot].data =
          static_cast<std::byte*>(const_cast<void*>(held_[patch.source].data())) + patch.skip;
    }
  }

  void provide(const Plan::HeldOutput& output) {
    Tensor& tensor = held_[output.held];
    rooms_[output.held] = output.room;
    if (output.shape == nullptr) return tensor.clear();
    if (const Tensor* target = targets_[output.held];
        target != nullptr && target->shape() == *output.shape) {
      tensor = *target;
      return;
    }
    if (output.may_overwrite >= 0 && output.may_overwrite == donors_[output.held]) {
      const Tensor& donor = held_[output.may_overwrite];
      if (tensor.data() == donor.data()) tensor = {};
      if (donor.exclusive() && !donor.read_only()) {
        tensor = donor.with_shape(*output.shape);
        return;
      }
    }
    if (!output.room.is_spare()) return tensor.reset(output.type, *output.shape);
    tensor.reset(output.type, output.room.capacity(*output.shape));
    tensor = tensor.with_shape(*output.shape);
  }

  void run_step(const Step& step, const Slot* slots) const {
    const Runtime& runtime = *program_->runtime;
    RunContext context{runtime.within_node,
                       {slots + step.first_slot, step.input_count, step.output_count},
                       arena_.data() + step.scratch_offset};
    context.throw_if_cancelled();
    const auto work = [&] { step.run(step.kernel, step.state.get(), context); };
    try {
      if (runtime.tracer == nullptr) [[likely]] {
        work();
      } else {
        trace_step(*step.node, work);
      }
    } catch (...) {
      rethrow_in(step.node->label());
    }
  }

  [[gnu::noinline]] void trace_step(const ProgramNode& node, FunctionRef<void()> work) const {
    const std::string number = node.name.empty() ? text("#", node.position) : std::string{};
    traced(program_->runtime->tracer.get(), "node", node.name.empty() ? number : node.name, work,
           node.kernel.schema().name);
  }

  void execute(const SegmentState& state) const {
    const std::span<const Step> steps = state.plan->steps;
    const Slot* slots = state.slots.data();
    const Threads& across = program_->runtime->across_nodes;
    if (across.count() == 1) {
      for (const Step& step : steps) run_step(step, slots);
      return;
    }
    for (Index first = 0, last = 0; first < std::ssize(steps); first = last) {
      while (last < std::ssize(steps) && steps[last].wave == steps[first].wave) ++last;
      across.for_each(last - first, [&](Index i, int) { run_step(steps[first + i], slots); });
    }
  }

  const Program* program_;
  std::vector<Tensor> held_;
  std::vector<Room> rooms_;
  std::vector<const Tensor*> targets_;
  std::vector<int> donors_;
  std::vector<SegmentState> states_;
  PlanKey key_;
  Arena arena_;
};

}  // namespace tenon::detail
