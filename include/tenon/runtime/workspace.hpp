// The memory of one run at a time, and the loop that runs a kernel graph in it. A run with the
// shapes of the one before neither allocates nor locks.
#pragma once

#include <numeric>
#include <tenon/plan/planner.hpp>
#include <tenon/plan/stretch.hpp>
#include <tenon/runtime/arena.hpp>
#include <tenon/runtime/pool.hpp>

namespace tenon::detail {

class Workspace {
 public:
  // With `spends_inputs`, an input that nothing else shares may be overwritten by its last
  // reader.
  explicit Workspace(const KernelGraph& kernel_graph, bool spends_inputs = false)
      : kernel_graph_{&kernel_graph},
        spends_inputs_{spends_inputs},
        standalone_(kernel_graph.standalone_count),
        capacities_(kernel_graph.standalone_count),
        targets_(kernel_graph.standalone_count),
        donors_(kernel_graph.standalone_count, -1),
        states_(kernel_graph.segments.size()) {}

  // Where an input goes before a run, and where a computed output is after it.
  Tensor& standalone(ValueId id) { return standalone_[kernel_graph_->values[id].standalone]; }

  Capacity& capacity(ValueId id) { return capacities_[kernel_graph_->values[id].standalone]; }

  const Tensor& value(ValueId id) const {
    const KernelValue& value = kernel_graph_->values[id];
    return value.standalone < 0 ? value.constant : standalone_[value.standalone];
  }

  // Asks for a computed value to be written straight into `target`, if that has the right shape.
  void direct(ValueId id, const Tensor* target) {
    targets_[kernel_graph_->values[id].standalone] = target;
  }

  // Lets a computed value overwrite an input, where the plan allows and no other tensor shares it.
  void donate(ValueId input, ValueId output) {
    donors_[kernel_graph_->values[output].standalone] = kernel_graph_->values[input].standalone;
  }

  Index arena_bytes() const { return arena_.size(); }
  Index allocated_bytes() const {
    Index bytes = arena_.allocated_bytes();
    for (const Tensor& tensor : standalone_)
      bytes += tensor.defined() && !tensor.borrowed() ? tensor.bytes() : 0;
    return bytes;
  }

  void run() {
    for (std::size_t i = 0; i < states_.size(); ++i) {
      SegmentState& state = states_[i];
      choose_plan(kernel_graph_->segments[i], state);
      attach_memory(state);
      execute(state);
      for (const Plan::StandaloneOutput& output : state.plan->standalone_outputs) {
        if (!standalone_[output.standalone].defined())
          fail(ErrorCode::invalid_operator, output.node->label(),
               ": the kernel did not allocate a late output");
      }
    }
    arena_.end_run();
  }

 private:
  using Clock = TraceSpan::Clock;

  struct SegmentState {
    std::shared_ptr<const Plan> plan;
    PlanKey key;
    std::vector<Slot> slots;
    std::optional<const std::byte*> arena;  // that the slots point into
    StretchedPlan stretched;
    bool may_stretch = false;
  };

  void choose_plan(const Segment& segment, SegmentState& state) {
    const bool keyed = make_plan_key(*kernel_graph_, segment, {standalone_, capacities_}, key_);
    if (keyed && state.plan != nullptr && key_ == state.key) return;
    if (const std::shared_ptr<const Plan> old = std::exchange(state.plan, nullptr);
        old != nullptr && keyed && state.may_stretch &&
        state.stretched.follow(*kernel_graph_, segment, *old, {standalone_, capacities_},
                               state.slots)) {
      state.key = key_;
      state.plan = old;
      return;
    }
    std::shared_ptr<const Plan> plan =
        plan_for(*kernel_graph_, segment, {standalone_, capacities_}, keyed ? &key_ : nullptr);
    state.key = key_;
    state.slots = plan->slots;
    state.arena.reset();
    state.may_stretch = kernel_graph_->has_growing_state &&
                        std::any_of(capacities_.begin(), capacities_.end(),
                                    [](Capacity one) { return one.axis != Capacity::none; });
    if (state.may_stretch)
      state.stretched.start(*kernel_graph_, segment, *plan, {standalone_, capacities_});
    state.plan = std::move(plan);
  }

  void attach_memory(SegmentState& state) {
    const Plan& plan = *state.plan;
    arena_.fit(plan.arena_bytes);
    if (state.arena != arena_.data()) {
      for (std::size_t i = 0; i < plan.locations.size(); ++i) {
        const Location& location = plan.locations[i];
        if (location.space == Location::Space::arena)
          state.slots[i].data = arena_.data() + location.offset;
        if (location.space == Location::Space::late_tensor)
          state.slots[i].data = &standalone_[location.index];
      }
      state.arena = arena_.data();
    }
    for (Plan::StandaloneOutput output : plan.standalone_outputs) {
      if (state.may_stretch && output.shape != nullptr)
        output.shape = &state.stretched.in_place_of(plan, *output.shape);
      try {
        provide(output);
      } catch (...) {
        rethrow_in(output.node->label());
      }
    }
    for (const int slot : plan.slots_in_tensors) {
      const Location& location = plan.locations[slot];
      state.slots[slot].data =
          static_cast<std::byte*>(const_cast<void*>(standalone_[location.index].data())) +
          location.offset;
    }
  }

  void provide(const Plan::StandaloneOutput& output) {
    Tensor& tensor = standalone_[output.standalone];
    capacities_[output.standalone] = output.capacity;
    if (output.shape == nullptr) return tensor.clear();
    if (const Tensor* target = targets_[output.standalone];
        target != nullptr && target->shape() == *output.shape) {
      tensor = *target;
      return;
    }
    if (output.may_overwrite >= 0 &&
        (output.may_overwrite == donors_[output.standalone] ||
         (spends_inputs_ && output.may_overwrite < std::ssize(kernel_graph_->inputs)))) {
      const Tensor& donor = standalone_[output.may_overwrite];
      if (tensor.data() == donor.data()) tensor = {};
      if (donor.exclusive() && !donor.read_only()) {
        tensor = donor.with_shape(*output.shape);
        return;
      }
    }
    if (!output.capacity.is_spare()) return tensor.reset(output.type, *output.shape);
    tensor.reset(output.type, output.capacity.of(*output.shape));
    tensor = tensor.with_shape(*output.shape);
  }

  void run_step(const Step& step, const Slot* slots) const {
    const Runtime& runtime = *kernel_graph_->runtime;
    RunContext context{runtime.within_node,
                       {slots + step.first_slot, step.input_count, step.output_count},
                       arena_.data() + step.scratch_offset};
    context.throw_if_cancelled();
    const auto work = [&] { step.run(step.kernel, step.state.get(), context); };
    try {
      if (runtime.tracer == nullptr) [[likely]] {
        work();
      } else {
        trace_step(step, slots + step.first_slot, work);
      }
    } catch (...) {
      rethrow_in(step.node->label());
    }
  }

  [[gnu::noinline]] void run_chain(const Step* steps, const Slot* slots) const {
    const Runtime& runtime = *kernel_graph_->runtime;
    const auto slots_of = [&](int stage) { return slots + steps[stage].first_slot; };
    const BandRun& bands = *steps->bands;
    std::byte* scratch = arena_.data() + steps->scratch_offset;
    if (runtime.tracer == nullptr) return bands.run(runtime.within_node, slots_of, scratch);

    // The stages are interleaved, so each gets one span with its share of the total time.
    std::array<double, most_band_stages> shares{};
    Clock::time_point start = Clock::now();
    bands.run(runtime.within_node, slots_of, scratch, shares.data());
    const auto unit = std::chrono::duration<double>{Clock::now() - start} /
                      std::max(std::reduce(shares.begin(), shares.end()), 1e-9);
    for (int stage = 0; stage < bands.stage_count(); ++stage) {
      const Clock::time_point end =
          start + std::chrono::duration_cast<Clock::duration>(unit * shares[stage]);
      record(steps[stage], slots_of(stage), " in bands", std::exchange(start, end), end);
    }
  }

  [[gnu::noinline]] void trace_step(const Step& step, const Slot* slots,
                                    FunctionRef<void()> work) const {
    const Clock::time_point start = Clock::now();
    work();
    record(step, slots, "", start, Clock::now());
  }

  void record(const Step& step, const Slot* slots, std::string_view manner, Clock::time_point start,
              Clock::time_point end) const {
    const KernelNode& node = *step.node;
    const std::string& own = node.kernel.report().variant;
    const std::string variant =
        text(own, own.empty() && !manner.empty() ? manner.substr(1) : manner);
    NodeWork done{slots[step.input_count].shape, variant, step.operations, 0};
    for (const Slot& slot : std::span{slots, slots + step.input_count + step.output_count}) {
      if (slot.present() && slot.type.is_plain())
        done.bytes += static_cast<double>(slot.type.bytes(slot.size));
    }
    kernel_graph_->runtime->tracer->record({"node", name_or_number(node.name, node.position),
                                            node.kernel.schema().name, start, end,
                                            node.part == nullptr ? &done : nullptr});
  }

  void execute(const SegmentState& state) const {
    const std::span<const Step> steps = state.plan->steps;
    const Slot* slots = state.slots.data();
    const Threads& across = kernel_graph_->runtime->across_nodes;
    if (across.count() == 1) {
      for (const Step* step = steps.data(); step != steps.data() + steps.size(); ++step) {
        if (step->bands == nullptr) {
          run_step(*step, slots);
        } else {
          run_chain(step, slots);
          step += step->bands->stage_count() - 1;
        }
      }
      return;
    }
    for (Index first = 0, last = 0; first < std::ssize(steps); first = last) {
      while (last < std::ssize(steps) && steps[last].wave == steps[first].wave) ++last;
      across.for_each(last - first, [&](Index i, int) { run_step(steps[first + i], slots); });
    }
  }

  const KernelGraph* kernel_graph_;
  bool spends_inputs_;
  std::vector<Tensor> standalone_;
  std::vector<Capacity> capacities_;
  std::vector<const Tensor*> targets_;
  std::vector<int> donors_;
  std::vector<SegmentState> states_;
  PlanKey key_;
  Arena arena_;
};

}  // namespace tenon::detail
