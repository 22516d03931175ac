// A graph attribute, built and ready for its control-flow kernel.
#pragma once

#include <tenon/runtime/construct.hpp>
#include <tenon/runtime/workspace.hpp>

namespace tenon::detail::inline TENON_MODE {

class SubgraphRunner final : public Subgraph {
 public:
  // The graph's captures are those of its node from `first_capture` on.
  SubgraphRunner(std::string name, Graph graph, const Runtime& runtime, std::size_t first_capture)
      : name_{std::move(name)}, first_capture_{first_capture} {
    for (const ValueId id : graph.inputs) inputs_.push_back(declared(graph.values[id]));
    for (const ValueId id : graph.outputs) outputs_.push_back(declared(graph.values[id].info()));
    forget_input_dimensions(graph);
    kernel_graph_ = build_kernel_graph(std::move(graph), runtime);
    // If a value is several outputs, only the last may take its tensor.
    std::vector<bool> is_taken(kernel_graph_->values.size());
    is_own_.resize(outputs_.size());
    for (Index i = output_count(); i-- > 0;) {
      const ValueId id = kernel_graph_->outputs[i];
      outputs_[i].type = kernel_graph_->values[id].type;
      is_own_[i] = kernel_graph_->values[id].computed && !is_taken[id];
      is_taken[id] = true;
    }
  }

  const KernelGraph& kernel_graph() const { return *kernel_graph_; }

  // Adds this subgraph's pool of workspaces, and those of the subgraphs inside it.
  void list_workspaces(std::vector<Pool<Workspace>*>& all) const {
    all.push_back(&workspaces_);
    all.insert(all.end(), kernel_graph_->subgraph_workspaces.begin(),
               kernel_graph_->subgraph_workspaces.end());
  }

  Index input_count() const override { return std::ssize(kernel_graph_->inputs); }
  Index output_count() const override { return std::ssize(kernel_graph_->outputs); }

  Port input(Index i) const override { return inputs_[i]; }
  Port output(Index i) const override { return outputs_[i]; }

  void run(RunContext& context, std::span<const Tensor> inputs,
           FunctionRef<void(Index, const Tensor&)> take) const override {
    with_workspace([&](Workspace& workspace) {
      feed(workspace, inputs, context.slots().captures() + first_capture_);
      workspace.run();
      for (Index i = 0; i < output_count(); ++i)
        take(i, workspace.value(kernel_graph_->outputs[i]));
    });
  }

  void run_turn(RunContext& context, std::span<Tensor> inputs, Take take) const override {
    with_workspace([&](Workspace& workspace) {
      feed(workspace, inputs, context.slots().captures() + first_capture_);
      const auto lent = [&](Index i) -> Tensor& {
        return workspace.standalone(kernel_graph_->inputs[i]);
      };
      for (Index i = 0; i < input_count(); ++i) {
        if (!inputs[i].borrowed()) lent(i) = std::move(inputs[i]);
      }
      workspace.run();
      for (Index i = 0; i < output_count(); ++i) {
        const ValueId id = kernel_graph_->outputs[i];
        take(i, workspace.value(id), is_own_[i] ? &workspace.standalone(id) : nullptr);
      }
      for (Index i = 0; i < input_count(); ++i) {
        if (lent(i).exclusive()) inputs[i] = std::move(lent(i));
      }
    });
  }

 private:
  void with_workspace(FunctionRef<void(Workspace&)> work) const {
    try {
      workspaces_.borrow([&] { return std::make_unique<Workspace>(*kernel_graph_, true); }, work);
    } catch (...) {
      rethrow_in(text("in ", Quoted{name_}));
    }
  }

  static Port declared(const ValueInfo& info) {
    Port port{info.type, {}};
    if (!info.dimensions || !info.type.is_tensor()) return port;
    for (const Dimension& dimension : *info.dimensions)
      port.shape.push_back(std::max<Index>(dimension.size, 0));
    return port;
  }

  void feed(Workspace& workspace, std::span<const Tensor> inputs, const Slot* captured) const {
    if (std::ssize(inputs) != input_count())
      fail("expected ", input_count(), " inputs, found ", inputs.size());
    for (Index i = 0; i < input_count(); ++i) {
      if (inputs[i].type() != inputs_[i].type)
        fail("input ", Quoted{kernel_graph_->values[kernel_graph_->inputs[i]].name}, " must be ",
             inputs_[i].type, ", found ", inputs[i]);
      workspace.standalone(kernel_graph_->inputs[i]) = Slot::of(inputs[i]).borrow();
    }
    for (const ValueId id : kernel_graph_->captures) {
      if (kernel_graph_->values[id].standalone >= 0) workspace.standalone(id) = captured->borrow();
      ++captured;
    }
  }

  std::string name_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<bool> is_own_;  // by output
  std::unique_ptr<const KernelGraph> kernel_graph_;
  std::size_t first_capture_;
  mutable Pool<Workspace> workspaces_;
};

}  // namespace tenon::detail::inline TENON_MODE

#ifndef TENON_LINKED_ISAS
#include <tenon/runtime/construct.ipp>
#endif
