// A plan with its code compiled and its constants on the device. It never changes, and any number
// of runs share it.
#pragma once

#include <set>
#include <tenon/device/device_program.hpp>
#include <tenon/device/modules.hpp>

namespace tenon::device::detail {

struct Schedule {
  // An operand outside the arena and the run's tensors is in `buffer`, or else is null.
  struct Operand {
    Location location;  // in the arena, its index is that of the piece
    Index element_bytes;
    Owned buffer{};
  };
  struct FaultCode {
    Index code;
  };
  struct Call {
    const Module* module;
    Index groups;
    Index group_size;
    std::string label{};
    std::vector<std::variant<Operand, FaultCode, std::string>> arguments{};
  };

  std::vector<Call> calls;
  std::vector<Shape> output_shapes;
  Index arena_bytes;
  Index piece_bytes;  // the arena is split into buffers of this size
  std::set<Index> used_tensors{};
  bool can_fault = false;
};

// Makes one partition's schedules, and keeps what they share.
class Scheduler {
 public:
  Scheduler(const Backend& backend, Modules& modules) : backend_{backend}, modules_{modules} {}

  Schedule make(const DevicePlan& plan) {
    const std::lock_guard lock{mutex_};
    Schedule schedule{{}, plan.output_shapes, plan.arena_bytes, plan.piece_bytes};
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
  using Uploads = std::map<std::pair<const void*, Index>, Owned>;

  // A kernel that needs many registers may allow smaller groups than its device does.
  Schedule::Call fit_groups(const Commands::Launch& launch) {
    Index size = launch.group_size;
    if (!launch.takes_any_size) {
      const Module& module = modules_.get(launch.source);
      if (size > module.largest_group && launch.source.sees_groups())
        fail(ErrorCode::provider, "the kernel needs groups of ", size,
             " work-items, but the device allows it ", module.largest_group);
      const Index items = launch.count_groups(size) * size;
      for (size = std::min(size, module.largest_group); items % size != 0;) --size;
      return {&module, items / size, size};
    }
    for (Index most = backend_.largest_group(nullptr);;) {
      while (size > std::max<Index>(most, 1)) size = divide_up(size, 4);
      const Module& module = modules_.get(Source{launch.source}.define("GROUP", size));
      most = module.largest_group;
      if (size <= std::max<Index>(most, 1)) return {&module, launch.count_groups(size), size};
    }
  }

  void add_call(Schedule& schedule, const DeviceStep& step, const Commands::Launch& launch,
                Uploads& planned) {
    Schedule::Call call = fit_groups(launch);
    call.label = step.label;
    for (const auto& argument : launch.arguments) {
      if (const auto* memory = std::get_if<Memory>(&argument)) {
        Schedule::Operand operand = locate(*memory, step, schedule.piece_bytes, planned);
        if (operand.location.space == Location::Space::tensor)
          schedule.used_tensors.insert(operand.location.index);
        call.arguments.emplace_back(std::move(operand));
      } else if (const auto* fault = std::get_if<Fault>(&argument)) {
        schedule.can_fault = true;
        call.arguments.emplace_back(
            Schedule::FaultCode{fault_code(text(step.label, ": ", fault->message))});
      } else {
        call.arguments.emplace_back(std::get<std::string>(argument));
      }
    }
    schedule.calls.push_back(std::move(call));
  }

  Schedule::Operand locate(const Memory& memory, const DeviceStep& step, Index piece_bytes,
                           Uploads& planned) {
    using Space = Location::Space;
    Schedule::Operand operand{{}, memory.type.bytes(1)};
    Location& location = operand.location;
    switch (memory.kind) {
      case Memory::Kind::none: return operand;
      case Memory::Kind::input: location = step.inputs[memory.position]; break;
      case Memory::Kind::output: location = step.outputs[memory.position]; break;
      case Memory::Kind::scratch:
        location = {Space::arena, 0, step.scratch_offset + memory.position};
        break;
      case Memory::Kind::weights: operand.buffer = memory.weights.on(backend_); break;
    }
    if (location.data != nullptr) {
      Owned& buffer =
          (location.space == Space::constant ? constants_
                                             : planned)[{location.data, location.bytes}];
      if (buffer == nullptr) buffer = backend_.allocate(location.bytes, location.data);
      operand.buffer = buffer;
    }
    if (location.space == Space::arena) {
      location.index = location.offset / piece_bytes;
      location.offset %= piece_bytes;
    }
    location.offset += memory.first * operand.element_bytes;
    return operand;
  }

  Index fault_code(const std::string& message) {
    const Index position = std::find(faults_.begin(), faults_.end(), message) - faults_.begin();
    if (position == std::ssize(faults_)) faults_.push_back(message);
    return position + 1;
  }

  const Backend& backend_;
  Modules& modules_;
  std::mutex mutex_;
  Uploads constants_;
  std::vector<std::string> faults_;
};

}  // namespace tenon::device::detail
