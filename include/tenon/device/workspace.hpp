// Runs schedules, one at a time.
#pragma once

#include <tenon/device/growing_buffer.hpp>
#include <tenon/device/schedule.hpp>

namespace tenon::device::detail {

class Workspace {
 public:
  Workspace(const Backend& backend, Scheduler& scheduler)
      : backend_{backend}, scheduler_{scheduler} {}

  void enqueue(const Schedule& schedule, Stream& stream, std::span<const Region> inputs,
               std::span<const Region> outputs) {
    const std::int32_t no_fault = 0;
    if (schedule.can_fault && fault_ == nullptr)
      fault_ = backend_.allocate(sizeof no_fault, &no_fault);
    arena_.reserve(backend_, schedule.arena_bytes);
    for (const Schedule::Call& call : schedule.calls) {
      try {
        Owned& function = functions_[call.module];
        if (function == nullptr)
          function = backend_.function(call.module->handle.get(), call.module->kernel);
        arguments_.clear();
        for (const auto& argument : call.arguments) {
          if (const auto* operand = std::get_if<Schedule::Operand>(&argument)) {
            arguments_.push_back(resolve(*operand, inputs, outputs));
          } else if (const auto* fault = std::get_if<Schedule::FaultCode>(&argument)) {
            arguments_.push_back({{}, fault_.get(), fault->code});
          } else {
            arguments_.push_back({std::get<std::string>(argument)});
          }
        }
        stream.launch(function.get(), call.groups, call.group_size, arguments_);
      } catch (...) {
        tenon::detail::rethrow_in(call.label);
      }
    }
  }

  // Once the runs have finished. A kernel reports only what is wrong with its inputs.
  void check_faults() {
    if (fault_ == nullptr) return;
    std::int32_t code = 0;
    backend_.open_private_stream()->read({fault_.get(), type_of<std::int32_t>}, &code);
    if (code == 0) return;
    fault_ = nullptr;
    fail(ErrorCode::invalid_argument, scheduler_.fault_message(code));
  }

 private:
  KernelArgument resolve(const Schedule::Operand& operand, std::span<const Region> inputs,
                         std::span<const Region> outputs) const {
    const Location& at = operand.location;
    if (at.space != Location::Space::tensor)
      return {{},
              (at.space == Location::Space::arena ? arena_.buffer() : operand.buffer).get(),
              at.offset / operand.element_bytes};
    const Region& tensor =
        at.index < std::ssize(inputs) ? inputs[at.index] : outputs[at.index - std::ssize(inputs)];
    return {{}, tensor.buffer, (tensor.offset + at.offset) / operand.element_bytes};
  }

  const Backend& backend_;
  Scheduler& scheduler_;
  std::map<const Module*, Owned> functions_;
  std::vector<KernelArgument> arguments_;
  GrowingBuffer arena_;
  Owned fault_;
};

}  // namespace tenon::device::detail
