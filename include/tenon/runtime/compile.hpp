// Graph to program: runs the passes, binds the nodes and constructs their kernels.
#pragma once

#include <tenon/graph/optimize.hpp>
#include <tenon/runtime/pool.hpp>
#include <tenon/runtime/segments.hpp>
#include <tenon/runtime/signature.hpp>
#include <tenon/runtime/workspace.hpp>

namespace tenon::detail {

inline std::unique_ptr<const Program> compile(Graph graph, const Runtime& runtime);

class CompiledSubgraph final : public Subgraph {
 public:
  // The graph's captures are those of its node from `first_capture` on.
  CompiledSubgraph(std::string name, Graph graph, const Runtime& runtime, std::size_t first_capture)
      : name_{std::move(name)}, first_capture_{first_capture} {
    for (const ValueId id : graph.inputs) inputs_.push_back(graph.values[id].info());
    program_ = compile(std::move(graph), runtime);
  }

  const Program& program() const { return *program_; }

  Index input_count() const override { return std::ssize(program_->inputs); }
  Index output_count() const override { return std::ssize(program_->outputs); }

  void run(RunContext& context, std::span<const Tensor> inputs,
           FunctionRef<void(Index, const Tensor&)> take) const override {
    const auto make = [&] { return std::make_unique<Workspace>(*program_); };
    try {
      workspaces_.borrow(make, [&](Workspace& workspace) {
        feed(workspace, inputs, context.slots().captures() + first_capture_);
        workspace.run(context.cancel_flag());
        for (Index i = 0; i < output_count(); ++i) take(i, workspace.value(program_->outputs[i]));
      });
    } catch (...) {
      rethrow_in(text("in ", Quoted{name_}));
    }
  }

 private:
  void feed(Workspace& workspace, std::span<const Tensor> inputs, const Slot* captured) const {
    if (std::ssize(inputs) != input_count())
      fail("expected ", input_count(), " inputs, found ", inputs.size());
    for (Index i = 0; i < input_count(); ++i) {
      check_input(inputs_[i], inputs[i]);
      workspace.held(program_->inputs[i]) = Slot::of(inputs[i]).borrow();
    }
    for (const ValueId id : program_->captures) {
      if (program_->values[id].held >= 0) workspace.held(id) = captured->borrow();
      ++captured;
    }
  }

  std::string name_;
  std::vector<ValueInfo> inputs_;
  std::unique_ptr<const Program> program_;
  std::size_t first_capture_;
  mutable Pool<Workspace> workspaces_;
};

inline ProgramNode construct_node(const Graph& graph, Node& node, const KernelMatch& match,
                                  const FixedShapes& shapes, const Runtime& runtime) {
  const OperatorEntry& entry = *match.entry;
  std::vector<NamedSubgraph> subgraphs;
  std::size_t captured = 0;
  for_each_subgraph(graph, node, [&](const std::string& name, Graph subgraph) {
    const std::size_t first = std::exchange(captured, captured + subgraph.captures.size());
    subgraphs.push_back(
        {name, std::make_unique<CompiledSubgraph>(name, std::move(subgraph), runtime, first)});
  });
  const bool early = can_run_early(node, entry.schema);
  // The compiled subgraphs replace the graphs, which would otherwise keep their weights alive.
  for (Attribute& attribute : node.attributes) {
    if (subgraph_in(attribute) != nullptr) attribute.value = std::shared_ptr<const Graph>{};
  }
  NodeArguments arguments{node, entry.schema};
  const std::vector<Slot> slots = shapes.slots(arguments);
  BoundKernel kernel{entry.schema,
                     entry.shape,
                     *match.functions,
                     std::move(node.attributes),
                     arguments.over(slots.data()),
                     runtime.environment,
                     std::move(subgraphs)};
  return {.kernel = std::move(kernel),
          .arguments = std::move(arguments),
          .name = node.name,
          .position = node.position,
          .types = match.binding,
          .can_run_early = early};
}

// Frees a constant as soon as its last reader has packed it, so that weights are held once.
inline void release_constants(Graph& graph, const ProgramNode& node, std::vector<int>& uses) {
  for (const Index input : node.kernel.report().released_inputs) {
    const ValueId id = node.arguments.ids[input];
    // Planning reads these, whatever the kernel has copied.
    if (node.kernel.schema().input(input).is(Arg::decides_shape | Arg::aliased)) continue;
    if (!graph.values[id].is_constant() || --uses[id] > 0) continue;
    Tensor& constant = graph.values[id].initializer;
    constant = Tensor::adopt(constant.type(), constant.shape(), nullptr, nullptr);
  }
}

inline std::unique_ptr<const Program> compile(Graph graph, const Runtime& runtime) {
  optimize(graph, {runtime.table, runtime.environment}, runtime.tracer.get());
  const std::vector<KernelMatch> matches = bind_graph(graph, runtime.table);
  auto program = std::make_unique<Program>();
  program->runtime = &runtime;
  program->nodes.reserve(graph.nodes.size());
  FixedShapes shapes{graph};
  std::vector<int> uses = graph.use_counts();
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    try {
      shapes.infer(node, *matches[i].entry);
      program->nodes.push_back(construct_node(graph, node, matches[i], shapes, runtime));
    } catch (...) {
      rethrow_in(node_label(node));
    }
    release_constants(graph, program->nodes.back(), uses);
    const std::string& unmet = program->nodes.back().kernel.report().unmet;
    if (runtime.log && !unmet.empty())
      runtime.log(LogLevel::warning, text(node_label(node), ": ", unmet));
  }
  program->values.reserve(graph.values.size());
  for (Value& value : graph.values) {
    program->values.push_back({std::move(value.name), value.type,
                               value.is_constant() ? std::move(value.initializer) : Tensor{}});
  }
  program->inputs = std::move(graph.inputs);
  program->captures = std::move(graph.captures);
  program->outputs = std::move(graph.outputs);
  Segmenter{*program}.run();
  return program;
}

}  // namespace tenon::detail
