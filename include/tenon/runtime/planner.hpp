// Plans a segment for the shapes of its inputs: infers the other shapes, evaluates the nodes that
// only compute shapes, lets each kernel plan, and places every buffer.
#pragma once

#include <tenon/runtime/arena_layout.hpp>
#include <tenon/runtime/program.hpp>

namespace tenon::detail {

// The held tensors as a segment finds them. Only those that decide shapes need their elements.
struct HeldTensors {
  std::span<const Tensor> tensors;
  std::span<const Room> rooms;
};

class Planner {
 public:
  Planner(const Program& program, const Segment& segment, const HeldTensors& held)
      : program_{program}, segment_{segment}, places_(segment.values.size()) {
    plan_.shapes.resize(segment.values.size());
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const SegmentValue& value = segment.values[i];
      const ProgramValue& whole = program.values[value.id];
      Place& place = places_[i];
      place.slot.type = whole.type;
      if (whole.constant.defined()) {
        place.slot = Slot::of(whole.constant);
      } else if (value.is_input) {
        const Tensor& tensor = held.tensors[whole.held];
        set_shape(i, tensor.shape());
        place.held = whole.held;
        set_room(place, held.rooms[whole.held]);
        // An empty buffer takes no room, but follows the lifetime of the input and its views.
        place.buffer = new_buffer(0, 0);
        buffers_.back().last_use = value.is_read_later ? INT32_MAX : value.last_use;
        if (value.decides_shape) place.slot.data = const_cast<void*>(tensor.data());
      }
    }
  }

  Plan plan() && {
    for (const ProgramNode& node : segment_.nodes) {
      Budget::throw_if_stopped();
      try {
        plan_node(node);
      } catch (...) {
        rethrow_in(node.label());
      }
    }
    plan_.arena_bytes = lay_out_arena(buffers_);
    for (Plan::Patch& patch : plan_.in_arena)
      patch.source = buffers_[patch.source].offset + patch.skip;
    for (Step& step : plan_.steps)
      step.scratch_offset = step.scratch_offset < 0 ? 0 : buffers_[step.scratch_offset].offset;
    check_memory_limit(checked_add(plan_.arena_bytes, outside_arena_));
    return std::move(plan_);
  }

 private:
  // A result this small is cheaper to keep in the plan than to compute in every run.
  static constexpr Index largest_kept_result = 1024;

  // Where a value's elements are: in a held tensor, else in an arena buffer, else at `slot.data`.
  struct Place {
    Slot slot;
    int buffer = -1;
    int held = -1;
    Index skip = 0;  // bytes from the start of the tensor or buffer
    Room room{};
    bool late = false;
  };

  int held_number(ValueId local) const { return program_.values[segment_.values[local].id].held; }

  void set_shape(std::size_t local, const Shape& shape) {
    plan_.shapes[local] = shape;
    places_[local].slot.shape = &plan_.shapes[local];
    places_[local].slot.size = shape.count();
  }

  void set_room(Place& place, Room room) {
    place.room = room;
    if (room.is_spare())
      place.slot.strides = &plan_.strides.emplace_front(room.capacity(*place.slot.shape).strides());
  }

  Slots gather_slots(const NodeArguments& arguments) {
    slots_.clear();
    for (const ValueId id : arguments.ids)
      slots_.push_back(id == no_value ? Slot{} : places_[id].slot);
    return arguments.over(slots_.data());
  }

  void plan_node(const ProgramNode& node) {
    const NodeArguments& arguments = node.arguments;
    const Schema& schema = node.kernel.schema();
    const auto outputs =
        std::span{arguments.ids}.subspan(arguments.input_count, arguments.output_count);
    shapes_.resize(outputs.size());
    node.kernel.infer_shapes(gather_slots(arguments), shapes_);
    bool any_held = false;
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      if (outputs[i] == no_value) continue;
      places_[outputs[i]].late = schema.output(i).is(Arg::late);
      if (!places_[outputs[i]].late) set_shape(outputs[i], shapes_[i]);
      any_held = any_held || held_number(outputs[i]) >= 0;
    }
    const Slots slots = gather_slots(arguments);
    if (node.for_shapes_alone) {
      if (!any_held) return;
    } else if (is_evaluated_now(node, slots)) {
      evaluate(node, outputs);
      if (!any_held) return;
    } else if (!any_held && (alias(node, outputs[0]) || make_views(node, slots, outputs))) {
      return;
    }
    for (const ValueId id : outputs) {
      if (id != no_value) place_output(node, id, id == outputs[0]);
    }
    if (node.for_shapes_alone) return;
    // A kernel's plan may have tables as large as its outputs.
    check_memory_limit(largest_bytes_);
    KernelPlan own =
        node.kernel.plan(gather_slots(arguments), program_.runtime->within_node.count());
    if (!own.idle) add_step(node, std::move(own));
  }

  static bool is_evaluated_now(const ProgramNode& node, const Slots& slots) {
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

  void evaluate(const ProgramNode& node, std::span<const ValueId> outputs) {
    for (const ValueId id : outputs) {
      if (id != no_value) count_bytes(node, places_[id].slot, outside_arena_);
    }
    check_memory_limit(outside_arena_);
    std::vector<Tensor> results = node.kernel.evaluate(slots_, node.arguments.input_count);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == no_value) continue;
      places_[outputs[i]].slot.data = results[i].mutable_data();
      plan_.evaluated.push_back(std::move(results[i]));
    }
  }

  // Makes the output a view of the input that the schema marks, if it marks one.
  bool alias(const ProgramNode& node, ValueId output) {
    const NodeArguments& arguments = node.arguments;
    for (Index i = 0; i < arguments.input_count && arguments.output_count == 1; ++i) {
      if (!node.kernel.schema().input(i).is(Arg::aliased) || output == no_value) continue;
      const Place& source = places_[arguments.ids[i]];
      const Shape& shape = plan_.shapes[output];
      const std::optional<Shape> strides =
          source.slot.strides == nullptr
              ? shape.strides()
              : reshaped_strides(*source.slot.shape, *source.slot.strides, shape);
      if (!strides || !can_view(source, output, *strides)) return false;
      make_view(source, output, {*strides});
      return true;
    }
    return false;
  }

  // Leaves the outputs where they are in the first input, if all their readers can take them so.
  bool make_views(const ProgramNode& node, const Slots& slots, std::span<const ValueId> outputs) {
    if (node.view == nullptr) return false;
    const PlanContext context{node.kernel.attributes(), slots, 1};
    const Place& source = places_[node.arguments.ids[0]];
    views_.clear();
    for (const ValueId id : outputs) {
      if (id == no_value || places_[id].slot.size == 0) return false;
      views_.push_back(node.view(context, std::ssize(views_)));
      if (!can_view(source, id, views_.back().strides)) return false;
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) make_view(source, outputs[i], views_[i]);
    return true;
  }

  bool is_dense_with(ValueId local, const Shape& strides) const {
    return places_[local].slot.size == 0 || is_dense(plan_.shapes[local], strides);
  }

  // Constants stay dense, as a compiled model stores them.
  bool can_view(const Place& source, ValueId local, const Shape& strides) const {
    return is_dense_with(local, strides) ||
           ((source.buffer >= 0 || source.held >= 0) &&
            program_.values[segment_.values[local].id].may_be_strided);
  }

  void make_view(const Place& source, ValueId local, const StridedView& view) {
    Place& place = places_[local];
    const Index skip = view.first * (place.slot.type.bits() / 8);
    place.held = source.held;
    place.skip = source.skip + skip;
    if (source.slot.data != nullptr)
      place.slot.data = static_cast<std::byte*>(source.slot.data) + skip;
    if (!is_dense_with(local, view.strides))
      place.slot.strides = &plan_.strides.emplace_front(view.strides);
    if (source.buffer >= 0) share_buffer(local, source.buffer);
  }

  void share_buffer(ValueId local, int buffer) {
    places_[local].buffer = buffer;
    buffers_[buffer].last_use =
        std::max(buffers_[buffer].last_use, segment_.values[local].last_use);
  }

  bool is_alone_in_wave(const ProgramNode& node) const {
    const ProgramNode* at = &node;
    return (at == &segment_.nodes.front() || at[-1].wave != node.wave) &&
           (at == &segment_.nodes.back() || at[1].wave != node.wave);
  }

  // An input that the first output may overwrite, among those that are held or those that are not.
  const Place* reusable_input(const ProgramNode& node, const Slot& output, bool held) const {
    const NodeArguments& arguments = node.arguments;
    const Schema& schema = node.kernel.schema();
    const auto fits = [&](Index i) {
      const Slot& input = places_[arguments.ids[i]].slot;
      return i < arguments.input_count && schema.input(i).is(Arg::reusable) &&
             input.type == output.type && input.strides == nullptr && *input.shape == *output.shape;
    };
    for (Index i = 0; i < arguments.input_count; ++i) {
      if (arguments.ids[i] == no_value || !fits(i)) continue;
      const Place& input = places_[arguments.ids[i]];
      const int buffer = input.buffer;
      bool free = buffer >= 0 && (input.held >= 0) == held && (!held || input.skip == 0) &&
                  buffers_[buffer].last_use == node.wave && is_alone_in_wave(node);
      // The node may also read the same memory as another argument, or through a view.
      for (Index k = 0; free && k < std::ssize(arguments.ids); ++k) {
        const ValueId other = arguments.ids[k];
        free = other == no_value || places_[other].buffer != buffer ||
               (fits(k) && places_[other].skip == input.skip);
      }
      if (free) return &input;
    }
    return nullptr;
  }

  void place_output(const ProgramNode& node, ValueId local, bool is_first) {
    Place& place = places_[local];
    place.held = held_number(local);
    const Place* reused =
        is_first && !place.late ? reusable_input(node, place.slot, place.held >= 0) : nullptr;
    if (place.held >= 0) {
      if (program_.values[segment_.values[local].id].extends != no_value)
        reused = give_room(node, place);
      Slot whole = place.slot;
      if (place.room.is_spare()) whole.size = place.room.capacity(*whole.shape).count();
      count_bytes(node, whole, outside_arena_);
      plan_.held_outputs.push_back({place.held, place.slot.type, place.slot.shape, &node,
                                    reused == nullptr ? -1 : reused->held, place.room});
      return;
    }
    Index bytes = 0;
    count_bytes(node, place.slot, bytes);
    if (reused != nullptr) place.skip = reused->skip;
    share_buffer(local, reused != nullptr ? reused->buffer : new_buffer(bytes, node.wave));
  }

  // Lays out a state that is growing. Returns the old state, if the new one fits over it.
  const Place* give_room(const ProgramNode& node, Place& place) {
    const Place& old = places_[node.arguments.ids[0]];
    const Shape& shape = *place.slot.shape;
    const Index* longer = std::mismatch(shape.begin(), shape.end(), old.slot.shape->begin()).first;
    if (old.room.axis == Room::none || longer == shape.end() || place.slot.size == 0)
      return nullptr;
    set_room(place, {static_cast<int>(longer - shape.begin())});
    const bool fits = old.room.axis == place.room.axis &&
                      old.room.capacity(*old.slot.shape) == place.room.capacity(shape);
    return fits ? &old : nullptr;
  }

  int new_buffer(Index bytes, int wave) {
    buffers_.push_back({bytes, wave, wave});
    return static_cast<int>(buffers_.size() - 1);
  }

  void add_step(const ProgramNode& node, KernelPlan own) {
    const NodeArguments& arguments = node.arguments;
    const int scratch = own.scratch_bytes > 0 ? new_buffer(own.scratch_bytes, node.wave) : -1;
    plan_.steps.push_back({node.kernel.run_function(), node.kernel.instance(), std::move(own.state),
                           &node, scratch, own.scratch_bytes, static_cast<int>(plan_.slots.size()),
                           arguments.input_count, arguments.output_count, node.wave});
    for (const ValueId id : arguments.ids) {
      const Place place = id == no_value ? Place{} : places_[id];
      const int slot = static_cast<int>(plan_.slots.size());
      plan_.slots.push_back(place.slot);
      if (place.held < 0 && place.buffer >= 0)
        plan_.in_arena.push_back({slot, place.buffer, place.skip});
      if (place.held >= 0)
        (place.late ? plan_.late : plan_.in_held).push_back({slot, place.held, place.skip});
    }
  }

  void count_bytes(const ProgramNode& node, const Slot& slot, Index& total) {
    const Index bytes = slot.type.bytes(slot.size);
    total = checked_add(total, bytes);
    if (bytes > largest_bytes_) {
      largest_bytes_ = bytes;
      largest_node_ = &node;
    }
  }

  void check_memory_limit(Index needed) const {
    const Index limit = program_.runtime->memory_limit;
    if (needed <= limit) return;
    fail("the run needs ", needed, " bytes, but ", options::memory_limit.key, " is ", limit,
         largest_node_ == nullptr ? ""
                                  : text("; the largest output, ", largest_bytes_,
                                         " bytes, is from ", largest_node_->label()));
  }

  const Program& program_;
  const Segment& segment_;
  Plan plan_;
  std::vector<Place> places_;  // by segment value
  std::vector<ArenaBuffer> buffers_;
  std::vector<Slot> slots_;
  std::vector<Shape> shapes_;
  std::vector<StridedView> views_;
  Index outside_arena_ = 0;
  Index largest_bytes_ = 0;
  const ProgramNode* largest_node_ = nullptr;
};

}  // namespace tenon::detail
