// Which outputs of a binding become inputs of its next run. The CPU's binding and the devices'
// bindings all use this.
#pragma once

#include <tenon/runtime/signature.hpp>

namespace tenon::detail {

class Carries {
 public:
  explicit Carries(const Signature& signature)
      : signature_{signature}, outputs_(signature.outputs.size()) {}

  void add(Index from, Index to, bool has_buffer) {
    const ValueInfo& output = signature_.outputs[from];
    const ValueInfo& input = signature_.inputs[to];
    if (output.type != input.type)
      fail("output ", Quoted{output.name}, " is ", output.type, ", but input ", Quoted{input.name},
           " is ", input.type);
    if (has_buffer) fail("output ", Quoted{output.name}, " has a buffer, so it cannot be carried");
    if (input_of(from) >= 0) fail("output ", Quoted{output.name}, " is carried already");
    const auto feeds_it = [to](const Output& other) { return other.input == to; };
    if (std::any_of(outputs_.begin(), outputs_.end(), feeds_it))
      fail("input ", Quoted{input.name}, " is carried already");
    outputs_[from].input = to;
  }

  // -1 if the output is not carried.
  Index input_of(Index output) const { return outputs_[output].input; }

  // For an output that is about to be given the caller's memory.
  void check_target(Index output, DataType type) const {
    const ValueInfo& info = signature_.outputs[output];
    if (type != info.type)
      fail("output ", Quoted{info.name}, " is ", info.type, ", but its buffer is ", type);
    if (input_of(output) >= 0)
      fail("output ", Quoted{info.name}, " is carried, so it cannot have a buffer");
  }

  // Whether the state is still in the output, which the next run will take it from.
  bool is_due(Index output) const { return outputs_[output].is_due; }

  // Once the caller sets an input, the last result is no longer carried to it.
  void restart(Index input) {
    for (Output& output : outputs_) output.is_due = output.is_due && output.input != input;
  }

  void end_run() {
    for (Output& output : outputs_) output.is_due = output.input >= 0;
  }

  // Calls `move(output, input)` for each result that has not been carried yet.
  template <class Move>
  void advance(const Move& move) {
    for (Index i = 0; i < std::ssize(outputs_); ++i) {
      if (outputs_[i].is_due) move(i, outputs_[i].input);
      outputs_[i].is_due = false;
    }
  }

 private:
  struct Output {
    Index input = -1;
    bool is_due = false;
  };

  const Signature& signature_;
  std::vector<Output> outputs_;
};

}  // namespace tenon::detail
