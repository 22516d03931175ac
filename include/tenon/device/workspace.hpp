// Runs schedules, one at a time.
#pragma once

#include <algorithm>
#include <list>
#include <tenon/device/growing_buffer.hpp>
#include <tenon/device/schedule.hpp>

namespace tenon::device::detail {

class Workspace {
 public:
  Workspace(const Backend& backend, Scheduler& scheduler)
      : backend_{backend}, scheduler_{scheduler} {}

  void enqueue(const std::shared_ptr<const Schedule>& schedule, Stream& stream,
               std::span<const Region> inputs, std::span<const Region> outputs) {
    reserve(*schedule);
    Launches& launches = launches_of(schedule);
    for (std::size_t i = 0; i < launches.all.size(); ++i) {
      Launch& launch = launches.all[i];
      for (std::size_t k = 0; k < launch.arguments.size(); ++k) {
        const KernelArgument now =
            std::visit([&](const auto& argument) { return resolve(argument, inputs, outputs); },
                       schedule->calls[i].arguments[k]);
        const KernelArgument before = std::exchange(launch.arguments[k], now);
        launch.has_moved |= now.buffer != before.buffer || now.element != before.element;
      }
    }
    stream.launch(launches);
  }

  // Call this once the runs have finished. A kernel reports only faults in its inputs.
  void check_faults() {
    if (fault_ == nullptr) return;
    std::int32_t code = 0;
    backend_.open_private_stream()->read({fault_.get(), type_of<std::int32_t>}, &code);
    if (code == 0) return;
    fault_ = nullptr;
    fail(ErrorCode::invalid_argument, scheduler_.fault_message(code));
  }

 private:
  using Regions = std::span<const Region>;

  struct Recent {
    std::shared_ptr<const Schedule> schedule;
    Launches launches{};
  };
  static constexpr std::size_t most_recent = 16;

  void reserve(const Schedule& schedule) {
    const std::int32_t no_fault = 0;
    if (schedule.can_fault && fault_ == nullptr)
      fault_ = backend_.allocate(sizeof no_fault, &no_fault);
    // An empty tensor may lie at the very end.
    arena_.resize(
        std::max<Index>(std::ssize(arena_), schedule.arena_bytes / schedule.piece_bytes + 1));
    Index left = schedule.arena_bytes;
    for (GrowingBuffer& piece : arena_) {
      const Index bytes = std::min(left, schedule.piece_bytes);
      piece.reserve(backend_, bytes);
      left -= bytes;
    }
  }

  Launches& launches_of(const std::shared_ptr<const Schedule>& schedule) {
    const auto found = std::find_if(recent_.begin(), recent_.end(),
                                    [&](const Recent& one) { return one.schedule == schedule; });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
      return found->launches;
    }
    Recent added{schedule};
    for (const Schedule::Call& call : schedule->calls) {
      Owned& function = functions_[call.module];
      if (function == nullptr)
        function = backend_.function(call.module->handle.get(), call.module->kernel);
      added.launches.all.push_back({function.get(), call.groups, call.group_size, call.label,
                                    std::vector<KernelArgument>(call.arguments.size())});
    }
    if (recent_.size() == most_recent) recent_.pop_back();
    return recent_.emplace_front(std::move(added)).launches;
  }

  KernelArgument resolve(const Schedule::Operand& operand, Regions inputs, Regions outputs) const {
    const Location& at = operand.location;
    if (at.space != Location::Space::tensor)
      return {
          {},
          (at.space == Location::Space::arena ? arena_[at.index].buffer() : operand.buffer).get(),
          at.offset / operand.element_bytes};
    const Region& tensor =
        at.index < std::ssize(inputs) ? inputs[at.index] : outputs[at.index - std::ssize(inputs)];
    return {{}, tensor.buffer, (tensor.offset + at.offset) / operand.element_bytes};
  }

  KernelArgument resolve(Schedule::FaultCode fault, Regions /*inputs*/, Regions /*outputs*/) const {
    return {{}, fault_.get(), fault.code};
  }

  static KernelArgument resolve(const std::string& bytes, Regions /*inputs*/, Regions /*outputs*/) {
    return {bytes};
  }

  const Backend& backend_;
  Scheduler& scheduler_;
  std::map<const Module*, Owned> functions_;
  std::list<Recent> recent_;
  std::vector<GrowingBuffer> arena_;
  Owned fault_;
};

}  // namespace tenon::device::detail
