// A plan with its programs compiled and its constants on the device. It never changes, and any
// number of runs share it.
#pragma once

#include <set>
#include <tenon/providers/opencl/programs.hpp>
#include <tenon/runtime/device_program.hpp>

namespace tenon::opencl::detail {

struct Schedule {
  struct Pointer {
    enum class Base : std::uint8_t { fixed, input, output, arena, fault };

    Base base = Base::fixed;
    Index position = 0;  // of an input or output
    Index element = 0;   // from the base; for a fault, its code
    Index element_bytes = 1;
    Handle<cl_mem> buffer{};
  };

  struct Call {
    const Program* program;
    std::size_t items;
    std::size_t group_size;
    std::vector<std::variant<Pointer, std::string>> arguments{};
    std::string label{};
  };

  std::vector<Call> calls;
  std::vector<Shape> output_shapes;
  Index arena_bytes;
  std::set<Index> read_inputs{};
  bool can_fault = false;
};

// Makes one partition's schedules, and keeps what they share.
class Scheduler {
 public:
  Scheduler(const Device& device, Programs& programs) : device_{device}, programs_{programs} {}

  Schedule make(const DevicePlan& plan) {
    const std::lock_guard lock{mutex_};
    Schedule schedule{{}, plan.output_shapes, plan.arena_bytes};
    Uploads planned;
    for (const DeviceStep& step : plan.steps) {
      try {
        for (const Commands::Launch& launch : static_cast<const Commands*>(step.plan)->launches())
          add_call(schedule, step, launch, planned);
      } catch (...) {
        tenon::detail::rethrow_in(step.label);
      }
    }
    return schedule;
  }

  std::string fault_message(Index code) {
    const std::lock_guard lock{mutex_};
    return code >= 1 && code <= std::ssize(faults_) ? faults_[code - 1] : "a kernel has failed";
  }

 private:
  using Pointer = Schedule::Pointer;
  using Uploads = std::map<std::pair<const void*, Index>, Handle<cl_mem>>;

  void add_call(Schedule& schedule, const DeviceStep& step, const Commands::Launch& launch,
                Uploads& planned) {
    Schedule::Call call{.program = &programs_.get(launch.source),
                        .items = static_cast<std::size_t>(launch.groups * launch.group_size),
                        .group_size = static_cast<std::size_t>(launch.group_size),
                        .label = step.label};
    for (const auto& argument : launch.arguments) {
      if (const auto* memory = std::get_if<Memory>(&argument)) {
        Pointer pointer = locate(*memory, step, planned);
        if (pointer.base == Pointer::Base::input) schedule.read_inputs.insert(pointer.position);
        call.arguments.emplace_back(std::move(pointer));
      } else if (const auto* fault = std::get_if<Fault>(&argument)) {
        schedule.can_fault = true;
        call.arguments.emplace_back(
            Pointer{Pointer::Base::fault, 0, fault_code(text(step.label, ": ", fault->message))});
      } else {
        call.arguments.emplace_back(std::get<std::string>(argument));
      }
    }
    schedule.calls.push_back(std::move(call));
  }

  Pointer locate(const Memory& memory, const DeviceStep& step, Uploads& planned) {
    using enum Pointer::Base;
    const Index size = memory.type.bytes(1);
    if (memory.kind == Memory::Kind::none) return {};
    if (memory.kind == Memory::Kind::weights)
      return {fixed, 0, memory.first, size, memory.weights.on(device_)};
    if (memory.kind == Memory::Kind::scratch)
      return {arena, 0, (step.scratch_offset + memory.position) / size + memory.first};
    const DeviceMemory& place =
        (memory.kind == Memory::Kind::input ? step.inputs : step.outputs)[memory.position];
    const Index element = place.offset / size + memory.first;
    switch (place.kind) {
      case DeviceMemory::Kind::input: return {input, place.position, element, size};
      case DeviceMemory::Kind::output: return {output, place.position, element, size};
      case DeviceMemory::Kind::arena: return {arena, 0, element};
      case DeviceMemory::Kind::constant:
        return {fixed, 0, element, size, upload(place, constants_)};
      case DeviceMemory::Kind::planned: return {fixed, 0, element, size, upload(place, planned)};
      case DeviceMemory::Kind::none: break;
    }
    return {};
  }

  Handle<cl_mem> upload(const DeviceMemory& place, Uploads& uploads) const {
    Handle<cl_mem>& buffer = uploads[{place.data, place.bytes}];
    if (!buffer) buffer = device_.allocate(place.bytes, place.data);
    return buffer;
  }

  Index fault_code(const std::string& message) {
    const Index position = std::find(faults_.begin(), faults_.end(), message) - faults_.begin();
    if (position == std::ssize(faults_)) faults_.push_back(message);
    return position + 1;
  }

  const Device& device_;
  Programs& programs_;
  std::mutex mutex_;
  Uploads constants_;
  std::vector<std::string> faults_;
};

}  // namespace tenon::opencl::detail
