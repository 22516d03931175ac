// A plan in the making: the shape and the place of each value of a segment so far.
#pragma once

#include <tenon/plan/arena_layout.hpp>
#include <tenon/plan/kernel_graph.hpp>

namespace tenon::detail {

// The standalone tensors as a segment finds them. Only those that decide shapes need their
// elements.
struct StandaloneTensors {
  std::span<const Tensor> tensors;
  std::span<const Capacity> capacities;
};

// Where a value's elements are: in a standalone tensor, else in an arena buffer, else at
// `slot.data`.
struct Place {
  Slot slot;
  int buffer = -1;
  int standalone = -1;
  Index skip = 0;  // bytes from the start of the tensor or buffer
  Capacity capacity{};
  bool late = false;
  bool evaluated = false;
  bool is_viewed = false;
  int band_stage = -1;  // the stage that computes it, if it exists only in bands

  // In the arena, the index is the buffer's until those are laid out.
  Location location() const {
    using enum Location::Space;
    if (standalone >= 0) return {late ? late_tensor : tensor, standalone, skip};
    if (band_stage >= 0) return {band, band_stage};
    if (buffer >= 0) return {arena, buffer, skip};
    if (slot.data == nullptr) return {};
    return {.space = evaluated ? planned : constant,
            .data = slot.data,
            .bytes = slot.type.bytes(slot.size)};
  }
};

// Values are numbered as in the segment.
struct PlanDraft {
  PlanDraft(const KernelGraph& graph, const Segment& segment, const StandaloneTensors& given)
      : graph{graph}, segment{segment}, places(segment.values.size()) {
    plan.shapes.resize(places.size());
    for (ValueId id = 0; id < std::ssize(places); ++id) {
      const SegmentValue& local = segment.values[id];
      Place& place = places[id];
      place.slot.type = value(id).type;
      if (value(id).constant.defined()) {
        place.slot = Slot::of(value(id).constant);
      } else if (local.is_input) {
        place.standalone = value(id).standalone;
        const Tensor& tensor = given.tensors[place.standalone];
        set_shape(id, tensor.shape());
        set_capacity(place, given.capacities[place.standalone]);
        // An empty buffer takes no room, but follows the lifetime of the input and its views.
        place.buffer = new_buffer(0, 0);
        buffers.back().last_use = local.is_read_later ? INT32_MAX : local.last_use;
        if (local.decides_shape) place.slot.data = const_cast<void*>(tensor.data());
      }
    }
  }

  const KernelValue& value(ValueId id) const { return graph.values[segment.values[id].id]; }

  void set_shape(ValueId id, const Shape& shape) {
    plan.shapes[id] = shape;
    places[id].slot.shape = &plan.shapes[id];
    places[id].slot.size = shape.count();
  }

  void set_capacity(Place& place, Capacity capacity) {
    place.capacity = capacity;
    if (capacity.is_spare())
      place.slot.strides = &plan.strides.emplace_front(capacity.of(*place.slot.shape).strides());
  }

  int new_buffer(Index bytes, int wave) {
    buffers.push_back({bytes, wave, wave});
    return static_cast<int>(buffers.size() - 1);
  }

  void share_buffer(ValueId id, int buffer) {
    places[id].buffer = buffer;
    keep_until(buffer, segment.values[id].last_use);
  }
  void keep_until(int buffer, int wave) {
    buffers[buffer].last_use = std::max(buffers[buffer].last_use, wave);
  }

  const KernelGraph& graph;
  const Segment& segment;
  Plan plan;
  std::vector<Place> places;
  std::vector<ArenaBuffer> buffers;
};

}  // namespace tenon::detail
