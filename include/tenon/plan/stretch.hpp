// Keeps a plan in use while a cache grows. The shapes that have changed since the last run are
// followed through the nodes' shape rules. The plan still holds if they reach only kernels that
// accept any shape, and no value in the arena.
#pragma once

#include <tenon/plan/draft.hpp>

namespace tenon::detail {

class StretchedPlan {
 public:
  // Resets to the plan's own shapes, and allocates all that `follow` needs.
  void start(const KernelGraph& graph, const Segment& segment, const Plan& plan,
             const StandaloneTensors& given) {
    shapes_ = plan.shapes;
    values_ = plan.values;
    changes_.resize(values_.size());
    for (std::size_t id = 0; id < values_.size(); ++id) {
      if (values_[id].shape == &plan.shapes[id]) values_[id].shape = &shapes_[id];
    }
    for (const int id : segment.inputs) {
      const Tensor& tensor = given.tensors[graph.values[segment.values[id].id].standalone];
      values_[id].data =
          segment.values[id].decides_shape ? const_cast<void*>(tensor.data()) : nullptr;
    }
    kernel_plans_.resize(segment.nodes.size());
    elements_.resize(values_.size());
    for (std::size_t n = 0; n < segment.nodes.size(); ++n) {
      const KernelNode& node = segment.nodes[n];
      slots_.reserve(node.arguments.ids.size());
      found_.reserve(node.arguments.output_count);
      kernel_plans_[n].reset();
      if (plan.roles[n].is_evaluated && copy_results(node))
        kernel_plans_[n] = node.plan(gather(node), 1);
    }
  }

  // Updates `slots`, a run's copy of the plan's slots, to the new shapes. Returns false if the plan
  // no longer holds, and the slots are then invalid.
  bool follow(const KernelGraph& graph, const Segment& segment, const Plan& plan,
              const StandaloneTensors& given, std::span<Slot> slots) {
    std::fill(changes_.begin(), changes_.end(), Change::none);
    for (const int id : segment.inputs) {
      const int standalone = graph.values[segment.values[id].id].standalone;
      const Tensor& tensor = given.tensors[standalone];
      if (given.capacities[standalone] != plan.capacities[id] || !reshape(plan, id, tensor.shape()))
        return false;
      if (!segment.values[id].decides_shape) continue;
      values_[id].data = const_cast<void*>(tensor.data());
      changes_[id] = std::max(changes_[id], Change::elements);
    }
    try {
      for (std::size_t n = 0; n < segment.nodes.size(); ++n) {
        if (!follow_node(graph, segment, plan, n, slots)) return false;
      }
    } catch (const Error&) {
      return false;  // Planning reports it, with the node's name.
    }
    return true;
  }

  const Shape& in_place_of(const Plan& plan, const Shape& planned) const {
    return shapes_[&planned - plan.shapes.data()];
  }

 private:
  enum class Change : std::uint8_t { none, elements, shape };

  Slots gather(const KernelNode& node) {
    slots_.clear();
    for (const ValueId id : node.arguments.ids)
      slots_.push_back(id == no_value ? Slot{} : values_[id]);
    return node.arguments.over(slots_.data());
  }

  // Makes a private copy of an evaluated node's results. It refuses all but small, plain ones.
  bool copy_results(const KernelNode& node) {
    constexpr Index most_bytes = 8192;
    for (const ValueId id : node.arguments.outputs()) {
      if (id == no_value) continue;
      const Slot& value = values_[id];
      if (!value.type.is_plain() || value.shape == nullptr || value.size == 0 ||
          value.type.bytes(value.size) > most_bytes)
        return false;
      const auto* bytes = static_cast<const std::byte*>(value.data);
      elements_[id].assign(bytes, bytes + value.type.bytes(value.size));
      previous_.reserve(elements_[id].size());
      values_[id].data = elements_[id].data();
    }
    return true;
  }

  // Fails if the value is or becomes empty, since the planner treats empty values differently.
  bool reshape(const Plan& plan, ValueId id, const Shape& shape) {
    Shape& old = shapes_[id];
    if (shape == old) return true;
    const Capacity capacity = plan.capacities[id];
    if (shape.rank() != old.rank() || shape.count() == 0 || old.count() == 0) return false;
    if (capacity.is_spare() &&
        (shape[capacity.axis] > capacity.size || capacity.of(shape) != capacity.of(old)))
      return false;
    old = shape;
    values_[id].size = shape.count();
    changes_[id] = Change::shape;
    return true;
  }

  bool follow_node(const KernelGraph& graph, const Segment& segment, const Plan& plan,
                   std::size_t number, std::span<Slot> slots) {
    const KernelNode& node = segment.nodes[number];
    const std::vector<ValueId>& ids = node.arguments.ids;
    const auto has_changed = [&](ValueId id) {
      return id != no_value && changes_[id] != Change::none;
    };
    if (std::none_of(ids.begin(), ids.end(), has_changed)) return true;

    const Plan::NodeRole role = plan.roles[number];
    const std::span<const ValueId> outputs = node.arguments.outputs();
    found_.resize(outputs.size());
    node.infer_shapes(gather(node), found_);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const ValueId id = outputs[i];
      if (id == no_value || values_[id].shape == nullptr || found_[i] == shapes_[id]) continue;
      const KernelValue& value = graph.values[segment.values[id].id];
      const bool has_no_memory = node.for_shapes_alone && value.standalone < 0;
      const bool may_grow = role.step >= 0 && !role.is_evaluated && value.extends != no_value &&
                            *plan.values[id].shape != *plan.values[ids[i]].shape;
      if (!(has_no_memory || may_grow) || !reshape(plan, id, found_[i])) return false;
    }
    if (node.for_shapes_alone) return true;
    if (role.is_evaluated && !evaluate(node, number)) return false;
    if (role.step < 0) return role.is_evaluated;

    const Step& step = plan.steps[role.step];
    if (!holds(node, step.inputs_of_any_shape) || !stays_in_place(graph, segment, plan, node))
      return false;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!has_changed(ids[i])) continue;
      Slot& slot = slots[step.first_slot + i];
      slot.shape = values_[ids[i]].shape;
      slot.size = values_[ids[i]].size;
      if (plan.locations[step.first_slot + i].space == Location::Space::planned)
        slot.data = values_[ids[i]].data;
    }
    return true;
  }

  // Whether a kernel's plan still holds. It can depend on the elements only of inputs that decide
  // shapes.
  bool holds(const KernelNode& node, std::uint32_t inputs_of_any_shape) const {
    const NodeArguments& arguments = node.arguments;
    for (Index i = 0; i < arguments.input_count; ++i) {
      const Change change =
          arguments.ids[i] == no_value ? Change::none : changes_[arguments.ids[i]];
      const bool matters =
          change == Change::shape ||
          (change == Change::elements && node.kernel.schema().input(i).is(Arg::decides_shape));
      if (matters && (i >= 32 || (inputs_of_any_shape >> i & 1U) == 0)) return false;
    }
    return true;
  }

  // An output that was planned over an input of the same shape must still have that input's shape.
  bool stays_in_place(const KernelGraph& graph, const Segment& segment, const Plan& plan,
                      const KernelNode& node) const {
    const std::vector<ValueId>& ids = node.arguments.ids;
    const std::span<const ValueId> outputs = node.arguments.outputs();
    for (Index i = 0; i < node.arguments.input_count; ++i) {
      if (ids[i] == no_value || changes_[ids[i]] != Change::shape) continue;
      if (node.kernel.schema().input(i).is(Arg::reusable)) return false;
      const bool is_extended = i < std::ssize(outputs) && outputs[i] != no_value &&
                               graph.values[segment.values[outputs[i]].id].extends != no_value;
      if (is_extended && *plan.values[outputs[i]].shape == *plan.values[ids[i]].shape) return false;
    }
    return true;
  }

  // Runs a node that the planner had evaluated, and notes whether its result is new.
  bool evaluate(const KernelNode& node, std::size_t number) {
    const std::optional<KernelPlan>& own = kernel_plans_[number];
    if (!own || own->scratch_bytes > 0 || !holds(node, own->inputs_of_any_shape)) return false;
    const std::span<const ValueId> outputs = node.arguments.outputs();
    const bool is_single = outputs.size() == 1;
    if (is_single) previous_ = elements_[outputs[0]];
    const Threads caller;
    RunContext context{caller, gather(node), nullptr};
    node.kernel.run_function()(node.instance(), own->state.get(), context);
    for (const ValueId id : outputs) {
      if (id != no_value && !(is_single && previous_ == elements_[id]))
        changes_[id] = Change::elements;
    }
    return true;
  }

  // By segment value.
  std::vector<Shape> shapes_;
  std::vector<Slot> values_;
  std::vector<Change> changes_;
  std::vector<std::vector<std::byte>> elements_;  // of those that are evaluated

  std::vector<std::optional<KernelPlan>> kernel_plans_;  // by node, for those that are evaluated
  std::vector<Slot> slots_;
  std::vector<Shape> found_;
  std::vector<std::byte> previous_;
};

}  // namespace tenon::detail
