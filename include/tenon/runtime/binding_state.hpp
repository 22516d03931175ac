// Moves a caller's tensors into and out of a workspace.
#pragma once

#include <tenon/runtime/signature.hpp>
#include <tenon/runtime/workspace.hpp>

namespace tenon::detail {

class BindingState {
 public:
  BindingState(const Signature& signature, const Program& program)
      : signature_{signature},
        program_{program},
        workspace_{program},
        outputs_(program.outputs.size()) {
    std::vector<bool> taken(program.held_count);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const ProgramValue& value = program.values[program.outputs[i]];
      outputs_[i].in_workspace = value.computed && !taken[value.held];
      if (value.computed) taken[value.held] = true;
    }
    clear_inputs();
  }

  void set_input(Index position, const Tensor& value) {
    check_input(signature_.inputs[position], value);
    rebound_ = true;
    input(position) = value;
    Room& room = workspace_.room(program_.inputs[position]);
    if (room.is_spare()) room = {Room::wanted};
    for (Output& output : outputs_)
      output.carry_due = output.carry_due && output.carried_to != position;
  }

  // Returns each input to its default, if it has one.
  void clear_inputs() {
    for (Index i = 0; i < std::ssize(signature_.inputs); ++i)
      input(i) = signature_.inputs[i].initializer;
  }

  void set_output(Index position, const Tensor& target) {
    const ValueInfo& info = signature_.outputs[position];
    if (target.type() != info.type)
      fail("output ", Quoted{info.name}, " is ", info.type, ", but its buffer is ", target.type());
    if (target.read_only()) fail("the buffer for output ", Quoted{info.name}, " is read-only");
    Output& output = outputs_[position];
    if (output.carried_to >= 0)
      fail("output ", Quoted{info.name}, " is carried, so it cannot have a buffer");
    output.target = target;
    rebound_ = true;
    if (output.in_workspace) workspace_.direct(program_.outputs[position], &output.target);
    finished_ = false;
  }

  void carry(Index from, Index to) {
    const ValueInfo& output = signature_.outputs[from];
    const ValueInfo& input = signature_.inputs[to];
    if (output.type != input.type) {
      fail("output ", Quoted{output.name}, " is ", output.type, ", but input ", Quoted{input.name},
           " is ", input.type);
    }
    if (outputs_[from].target.defined())
      fail("output ", Quoted{output.name}, " has a buffer, so it cannot be carried");
    if (outputs_[from].carried_to >= 0) fail("output ", Quoted{output.name}, " is carried already");
    const auto feeds_it = [to](const Output& other) { return other.carried_to == to; };
    if (std::any_of(outputs_.begin(), outputs_.end(), feeds_it))
      fail("input ", Quoted{input.name}, " is carried already");
    outputs_[from].carried_to = to;
    if (grows(from)) workspace_.room(program_.inputs[to]) = {Room::wanted};
    if (outputs_[from].in_workspace) workspace_.donate(program_.inputs[to], program_.outputs[from]);
  }

  void run(const RunOptions& options) {
    const Budget budget{program_.runtime->memory_limit, options};
    finished_ = false;
    advance_carried();
    for (Index i = 0; i < std::ssize(signature_.inputs); ++i) {
      if (!input(i).defined())
        fail("input ", Quoted{signature_.inputs[i].name}, " (", describe_type(signature_.inputs[i]),
             ") is missing");
    }
    if (rebound_) refuse_overlaps();
    rebound_ = false;
    const Runtime& runtime = *program_.runtime;
    const DenormalFlush flush{runtime.flush_denormals};
    traced(runtime.tracer.get(), "run", "run", [&] { workspace_.run(); });
    for (Index i = 0; i < std::ssize(outputs_); ++i) deliver(i);
    for (Output& output : outputs_) output.carry_due = output.carried_to >= 0;
    finished_ = true;
    if (!program_.subgraph_workspaces.empty()) release_unused_subgraphs();
  }

  Tensor& output(Index position) {
    if (position < 0 || position >= std::ssize(outputs_))
      fail("there are ", outputs_.size(), " outputs, so none is number ", position);
    if (!finished_)
      fail("output ", Quoted{signature_.outputs[position].name}, " needs a finished run");
    Output& output = outputs_[position];
    if (grows(position) && workspace_.room(program_.outputs[position]).is_spare()) {
      workspace_.room(program_.outputs[position]).copy_out(result(position), output.copy);
      return output.copy;
    }
    return output.target.defined() ? output.target : result(position);
  }

  Index arena_bytes() const { return workspace_.arena_bytes(); }
  Index held_bytes() const { return workspace_.held_bytes(); }

 private:
  struct Output {
    Tensor target;  // the caller's buffer, if any
    Tensor
        copy;  // for an output that is an input, a constant, an earlier output again, or not dense
    bool in_workspace = false;
    Index carried_to = -1;
    bool carry_due = false;
  };

  Tensor& input(Index position) { return workspace_.held(program_.inputs[position]); }

  Tensor& result(Index position) {
    Output& output = outputs_[position];
    return output.in_workspace ? workspace_.held(program_.outputs[position]) : output.copy;
  }

  bool grows(Index position) const {
    const Index state = outputs_[position].carried_to;
    return state >= 0 &&
           program_.values[program_.outputs[position]].extends == program_.inputs[state];
  }

  // The old input becomes the next output's memory, unless the caller still shares it.
  void advance_carried() {
    for (Index i = 0; i < std::ssize(outputs_); ++i) {
      Output& output = outputs_[i];
      if (!output.carry_due) continue;
      check_input(signature_.inputs[output.carried_to], result(i));
      std::swap(input(output.carried_to), result(i));
      if (grows(i)) {
        workspace_.room(program_.inputs[output.carried_to]) = {
            std::max(workspace_.room(program_.outputs[i]).axis, Room::wanted)};
      }
      output.carry_due = false;
    }
  }

  // A workspace shrinks only as it runs, and a branch that a large run took may never run again.
  void release_unused_subgraphs() const {
    Index in_use = held_bytes();
    for (Pool<Workspace>* pool : program_.subgraph_workspaces) in_use += pool->end_outer_run();
    for (Pool<Workspace>* pool : program_.subgraph_workspaces) pool->release_if_unused(in_use);
  }

  void refuse_overlaps() {
    for (Index i = 0; i < std::ssize(outputs_); ++i) {
      const bool has_target = outputs_[i].target.defined();
      if (!has_target && result(i).borrowed()) continue;  // a carried input, which is never written
      const Slot written = Slot::of(has_target ? outputs_[i].target : result(i));
      const auto refuse = [&](std::string_view kind, const ValueInfo& other) {
        fail("the memory of output ", Quoted{signature_.outputs[i].name}, " overlaps ", kind, " ",
             Quoted{other.name});
      };
      for (Index k = 0; k < std::ssize(signature_.inputs); ++k) {
        // An input that shares ownership of an earlier result makes the next one move elsewhere.
        if ((has_target || input(k).borrowed()) && written.overlaps(Slot::of(input(k))))
          refuse("input", signature_.inputs[k]);
      }
      for (Index k = 0; k < i && has_target; ++k) {
        if (written.overlaps(Slot::of(outputs_[k].target))) refuse("output", signature_.outputs[k]);
      }
    }
  }

  void deliver(Index position) {
    Output& output = outputs_[position];
    const Tensor& value = workspace_.value(program_.outputs[position]);
    if (output.target.defined()) {
      if (output.target.shape() != value.shape()) {
        fail("output ", Quoted{signature_.outputs[position].name}, " has shape ", value.shape(),
             ", but its buffer has shape ", output.target.shape());
      }
      copy_elements(value.type(), value.data(), output.target.mutable_data(), value.size());
    } else if (!output.in_workspace) {
      output.copy.reset(value.type(), value.shape());
      copy_elements(value.type(), value.data(), output.copy.mutable_data(), value.size());
    }
  }

  const Signature& signature_;
  const Program& program_;
  Workspace workspace_;
  std::vector<Output> outputs_;
  bool rebound_ = false;
  bool finished_ = false;
};

}  // namespace tenon::detail
