// Moves a caller's tensors into and out of a workspace.
#pragma once

#include <tenon/runtime/cache_inputs.hpp>
#include <tenon/runtime/carries.hpp>
#include <tenon/runtime/workspace.hpp>

namespace tenon::detail {

class BindingState {
 public:
  BindingState(const Signature& signature, const KernelGraph& kernel_graph)
      : signature_{signature},
        kernel_graph_{kernel_graph},
        workspace_{kernel_graph},
        outputs_(kernel_graph.outputs.size()),
        carries_{signature} {
    std::vector<bool> taken(kernel_graph.standalone_count);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const KernelValue& value = kernel_graph.values[kernel_graph.outputs[i]];
      outputs_[i].in_workspace = value.computed && !taken[value.standalone];
      if (value.computed) taken[value.standalone] = true;
    }
    clear_inputs();
  }

  void set_input(Index position, const Tensor& value) {
    check_input(signature_.inputs[position], value);
    rebound_ = true;
    input(position) = value;
    Capacity& capacity = workspace_.capacity(kernel_graph_.inputs[position]);
    if (capacity.is_spare()) capacity = {Capacity::wanted};
    carries_.restart(position);
  }

  // Returns each input to its default, if it has one.
  void clear_inputs() {
    for (Index i = 0; i < std::ssize(signature_.inputs); ++i)
      input(i) = signature_.inputs[i].initializer;
  }

  void set_output(Index position, const Tensor& target) {
    const ValueInfo& info = signature_.outputs[position];
    carries_.check_target(position, target.type());
    if (target.read_only()) fail("the buffer for output ", Quoted{info.name}, " is read-only");
    Output& output = outputs_[position];

    output.target = target;
    rebound_ = true;
    if (output.in_workspace) workspace_.direct(kernel_graph_.outputs[position], &output.target);
    finished_ = false;
  }

  void carry(Index from, Index to) {
    carries_.add(from, to, outputs_[from].target.defined());
    if (grows(from)) workspace_.capacity(kernel_graph_.inputs[to]) = {Capacity::wanted};
    if (outputs_[from].in_workspace)
      workspace_.donate(kernel_graph_.inputs[to], kernel_graph_.outputs[from]);
  }

  void carry_caches(Index batch) {
    if (batch < 1) fail("the batch must be positive, found ", batch);
    const std::vector<Index> inputs = find_cache_inputs(signature_, kernel_graph_);
    if (std::all_of(inputs.begin(), inputs.end(), [](Index to) { return to < 0; }))
      fail(
          "the model has no cache: no output appends to an input, and no \"present\" output has "
          "a \"past\" input");
    std::string_view batch_name;
    for (Index i = 0; i < std::ssize(signature_.inputs) && batch_name.empty(); ++i) {
      const auto& dims = signature_.inputs[i].dimensions;
      if (dims && !dims->empty() && std::find(inputs.begin(), inputs.end(), i) == inputs.end())
        batch_name = dims->front().name;
    }
    for (Index from = 0; from < std::ssize(inputs); ++from) {
      const Index to = inputs[from];
      if (to < 0) continue;
      if (carries_.input_of(from) != to) carry(from, to);
      set_input(to, empty_cache(signature_.inputs[to], batch_name, batch));
    }
    has_advanced_ = false;
  }

  Index cache_length() {
    Index longest = 0;
    for (Index from = 0; from < std::ssize(outputs_); ++from)
      longest = std::max(longest, tokens_in(from).value_or(0));
    return longest;
  }

  void rewind(Index length) {
    const Index held = cache_length();
    if (length == held && (held > 0 || !has_advanced_)) return;
    for (Index from = 0; from < std::ssize(outputs_) && (held > 0 || has_advanced_); ++from) {
      if (carries_.input_of(from) >= 0 && tokens_in(from) != held)
        fail("input ", Quoted{signature_.inputs[carries_.input_of(from)].name},
             " does not grow with each token, so it cannot be rewound; keep a fork instead");
    }
    if (length < 0 || length > held)
      fail("cannot rewind to ", length, " tokens, since the caches hold ", held);
    finished_ = false;
    advance_carried();
    std::vector<std::pair<Tensor*, Tensor>> copies;  // all are made before anything changes
    const auto shortened = [&](Index from) {
      Shape shape = state(from).first.shape();
      shape[outputs_[from].token_axis] = length;
      return state(from).first.with_shape(shape);
    };
    for (Index from = 0; from < std::ssize(outputs_); ++from) {
      if (carries_.input_of(from) < 0 || state(from).second.is_spare()) continue;
      Capacity{outputs_[from].token_axis, held}.copy_out(
          shortened(from), copies.emplace_back(&state(from).first, Tensor{}).second);
    }
    for (Index from = 0; from < std::ssize(outputs_); ++from) {
      if (carries_.input_of(from) >= 0) state(from).first = shortened(from);
    }
    for (auto& [place, copy] : copies) *place = std::move(copy);
  }

  // Parent and child share the memory of their state, so the first of them to run makes a copy.
  void fork_from(BindingState& parent) {
    has_advanced_ = parent.has_advanced_;
    for (Index i = 0; i < std::ssize(signature_.inputs); ++i) input(i) = parent.input(i);
    for (Index from = 0; from < std::ssize(outputs_); ++from) {
      const Index to = parent.carries_.input_of(from);
      if (to < 0) continue;
      carry(from, to);
      const auto [tensor, capacity] = parent.state(from);
      check_input(signature_.inputs[to], tensor);
      input(to) = tensor;
      outputs_[from].token_axis = parent.outputs_[from].token_axis;
      if (capacity.is_spare()) workspace_.capacity(kernel_graph_.inputs[to]) = capacity;
    }
  }

  void run(const RunOptions& options) {
    const Budget budget{kernel_graph_.runtime->memory_limit, options};
    finished_ = false;
    advance_carried();
    for (Index i = 0; i < std::ssize(signature_.inputs); ++i)
      expect_fed(signature_.inputs[i], input(i));
    if (rebound_) refuse_overlaps();
    rebound_ = false;
    const Runtime& runtime = *kernel_graph_.runtime;
    const DenormalFlush flush{runtime.flush_denormals};
    traced(runtime.tracer.get(), "run", "run", [&] { workspace_.run(); });
    for (Index i = 0; i < std::ssize(outputs_); ++i) deliver(i);
    carries_.end_run();
    note_token_axes();
    finished_ = true;
    if (!kernel_graph_.subgraph_workspaces.empty()) release_unused_subgraphs();
  }

  Tensor& output(Index position) {
    if (position < 0 || position >= std::ssize(outputs_))
      fail("there are ", outputs_.size(), " outputs, so none is number ", position);
    if (!finished_)
      fail("output ", Quoted{signature_.outputs[position].name}, " needs a finished run");
    Output& output = outputs_[position];
    if (grows(position) && workspace_.capacity(kernel_graph_.outputs[position]).is_spare()) {
      workspace_.capacity(kernel_graph_.outputs[position]).copy_out(result(position), output.copy);
      return output.copy;
    }
    return output.target.defined() ? output.target : result(position);
  }

  Index arena_bytes() const { return workspace_.arena_bytes(); }
  Index allocated_bytes() const { return workspace_.allocated_bytes(); }

 private:
  struct Output {
    Tensor target;  // the caller's buffer, if any
    // For an output that is an input, a constant or a repeat of another output, or is not dense.
    Tensor copy;
    bool in_workspace = false;
    int token_axis = -1;  // if it is carried, and a run has appended to it
  };

  Tensor& input(Index position) { return workspace_.standalone(kernel_graph_.inputs[position]); }

  Tensor& result(Index position) {
    Output& output = outputs_[position];
    return output.in_workspace ? workspace_.standalone(kernel_graph_.outputs[position])
                               : output.copy;
  }

  bool grows(Index position) const {
    const Index state = carries_.input_of(position);
    return state >= 0 && kernel_graph_.values[kernel_graph_.outputs[position]].extends ==
                             kernel_graph_.inputs[state];
  }

  void note_token_axes() {
    has_advanced_ = true;
    for (Index from = 0; from < std::ssize(outputs_); ++from) {
      const Index to = carries_.input_of(from);
      const KernelValue& value = kernel_graph_.values[kernel_graph_.outputs[from]];
      if (to < 0 || value.appends_to != kernel_graph_.inputs[to] || !input(to).type().is_plain() ||
          input(to).type().bits() < 8)
        continue;
      const int axis = growing_axis(input(to).shape(), result(from).shape(), value.appended_axis);
      if (axis >= 0) outputs_[from].token_axis = axis;
    }
  }

  std::optional<Index> tokens_in(Index from) {
    const int axis = outputs_[from].token_axis;
    if (axis < 0 || axis >= state(from).first.shape().rank()) return {};
    return state(from).first.shape()[axis];
  }

  // What the next run will be given for a carried output.
  std::pair<Tensor&, Capacity> state(Index from) {
    const Index to = carries_.input_of(from);
    const bool is_due = carries_.is_due(from);
    const ValueId id = is_due ? kernel_graph_.outputs[from] : kernel_graph_.inputs[to];
    return {is_due ? result(from) : input(to), grows(from) ? workspace_.capacity(id) : Capacity{}};
  }

  // The old input becomes the next output's memory, unless the caller still shares it.
  void advance_carried() {
    carries_.advance([&](Index from, Index to) {
      check_input(signature_.inputs[to], result(from));
      std::swap(input(to), result(from));
      if (!grows(from)) return;
      const Capacity capacity = workspace_.capacity(kernel_graph_.outputs[from]);
      workspace_.capacity(kernel_graph_.inputs[to]) =
          capacity.is_spare() ? capacity : Capacity{Capacity::wanted};
    });
  }

  // A workspace shrinks only when it runs, and a branch that a large run took may never run again.
  void release_unused_subgraphs() const {
    Index in_use = allocated_bytes();
    for (Pool<Workspace>* pool : kernel_graph_.subgraph_workspaces) in_use += pool->end_outer_run();
    for (Pool<Workspace>* pool : kernel_graph_.subgraph_workspaces) pool->release_if_unused(in_use);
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
        // If an input shares ownership of an earlier result, the next result gets new memory.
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
    const Tensor& value = workspace_.value(kernel_graph_.outputs[position]);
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
  const KernelGraph& kernel_graph_;
  Workspace workspace_;
  std::vector<Output> outputs_;
  Carries carries_;
  bool has_advanced_ = false;  // whether a run has finished since the caches were emptied
  bool rebound_ = false;
  bool finished_ = false;
};

}  // namespace tenon::detail
