// Graph to program: runs the passes, binds the nodes and constructs their kernels.
#pragma once

#include <tenon/core/mapping.hpp>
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
    for (const ValueId id : graph.inputs) inputs_.push_back(declared(graph.values[id]));
    for (const ValueId id : graph.outputs) outputs_.push_back(declared(graph.values[id].info()));
    // Exporters declare the shapes of one traced iteration, which others need not have.
    for (const ValueId id : graph.inputs) graph.values[id].dimensions.reset();
    program_ = compile(std::move(graph), runtime);
    for (Index i = 0; i < output_count(); ++i)
      outputs_[i].type = program_->values[program_->outputs[i]].type;
  }

  const Program& program() const { return *program_; }

  // Its own, and those of the subgraphs inside it.
  void list_workspaces(std::vector<Pool<Workspace>*>& all) const {
    all.push_back(&workspaces_);
    all.insert(all.end(), program_->subgraph_workspaces.begin(),
               program_->subgraph_workspaces.end());
  }

  Index input_count() const override { return std::ssize(program_->inputs); }
  Index output_count() const override { return std::ssize(program_->outputs); }

  Port input(Index i) const override { return inputs_[i]; }
  Port output(Index i) const override { return outputs_[i]; }

  void run(RunContext& context, std::span<const Tensor> inputs,
           FunctionRef<void(Index, const Tensor&)> take) const override {
    const auto make = [&] { return std::make_unique<Workspace>(*program_); };
    try {
      workspaces_.borrow(make, [&](Workspace& workspace) {
        feed(workspace, inputs, context.slots().captures() + first_capture_);
        workspace.run();
        for (Index i = 0; i < output_count(); ++i) take(i, workspace.value(program_->outputs[i]));
      });
    } catch (...) {
      rethrow_in(text("in ", Quoted{name_}));
    }
  }

 private:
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
        fail("input ", Quoted{program_->values[program_->inputs[i]].name}, " must be ",
             inputs_[i].type, ", found ", inputs[i]);
      workspace.held(program_->inputs[i]) = Slot::of(inputs[i]).borrow();
    }
    for (const ValueId id : program_->captures) {
      if (program_->values[id].held >= 0) workspace.held(id) = captured->borrow();
      ++captured;
    }
  }

  std::string name_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::unique_ptr<const Program> program_;
  std::size_t first_capture_;
  mutable Pool<Workspace> workspaces_;
};

// The nodes whose outputs are read, but only for their shapes. A fusion leaves such nodes behind.
inline std::vector<bool> find_nodes_for_shapes_alone(const Graph& graph,
                                                     std::span<const KernelMatch> matches) {
  enum class Need : std::uint8_t { nothing, shape, elements };
  std::vector<Need> needs(graph.values.size());
  for (const ValueId id : graph.outputs) needs[id] = Need::elements;
  std::vector<bool> found(graph.nodes.size());
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const Schema& schema = matches[i].entry->schema;
    Need most = Need::nothing;
    for (const ValueId id : node.outputs) most = id == no_value ? most : std::max(most, needs[id]);
    found[i] = most == Need::shape && can_run_early(node, schema);
    for (Index k = 0; k < std::ssize(node.inputs); ++k) {
      const ValueId id = node.inputs[k];
      if (id == no_value) continue;
      const bool is_read =
          found[i] ? schema.input(k).is(Arg::decides_shape) : !schema.input(k).is(Arg::shape_only);
      needs[id] = std::max(needs[id], is_read ? Need::elements : Need::shape);
    }
    for (const ValueId id : node.captures) needs[id] = Need::elements;
  }
  return found;
}

inline ProgramNode construct_node(const Graph& graph, Node& node, const KernelMatch& match,
                                  bool for_shapes_alone, const FixedShapes& shapes,
                                  const Runtime& runtime) {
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
  static constexpr KernelFunctions no_kernel{};
  BoundKernel kernel{entry.schema,
                     entry.shape,
                     for_shapes_alone ? no_kernel : *match.functions,
                     std::move(node.attributes),
                     arguments.over(slots.data()),
                     runtime.environment,
                     std::move(subgraphs)};
  return {.kernel = std::move(kernel),
          .arguments = std::move(arguments),
          .name = node.name,
          .position = node.position,
          .whole = node.whole,
          .types = match.binding,
          .view = entry.view,
          .can_run_early = early,
          .for_shapes_alone = for_shapes_alone};
}

// Frees a constant as soon as its last reader has packed it, so that weights are held once.
inline void release_constants(Graph& graph, const ProgramNode& node, std::vector<int>& uses) {
  for (const Index input : node.kernel.report().released_inputs) {
    const ValueId id = node.arguments.ids[input];
    // Planning reads these, whatever the kernel has copied.
    if (node.kernel.schema().input(input).is(Arg::decides_shape | Arg::aliased)) continue;
    if (!graph.values[id].is_constant()) continue;
    Tensor& constant = graph.values[id].initializer;
    if (--uses[id] == 0)
      constant = Tensor::adopt(constant.type(), constant.shape(), nullptr, nullptr);
    // An embedding table that is also the last layer's weights is still needed, but little of it.
    drop_mapped_pages(constant.owner());
  }
}

// Weights exist twice while they are packed, so the largest go first, before the others are held.
inline std::vector<std::size_t> construction_order(const Graph& graph) {
  constexpr Index large = Index{1} << 22;
  std::multimap<Index, std::size_t, std::greater<>> by_bytes;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Index bytes = 0;
    graph.nodes[i].for_each_use(
        [&](ValueId id) { bytes = std::max(bytes, graph.values[id].initializer.bytes()); });
    by_bytes.emplace(bytes / large, i);
  }
  std::vector<std::size_t> order;
  order.reserve(by_bytes.size());
  for (const auto& entry : by_bytes) order.push_back(entry.second);
  return order;
}

inline std::vector<ProgramNode> construct_nodes(Graph& graph, std::span<const KernelMatch> matches,
                                                const Runtime& runtime) {
  const std::vector<bool> for_shapes_alone = find_nodes_for_shapes_alone(graph, matches);
  FixedShapes shapes{graph};
  for (std::size_t i = 0; i < matches.size(); ++i) shapes.infer(graph.nodes[i], *matches[i].entry);
  std::vector<int> uses = graph.use_counts();
  std::vector<std::optional<ProgramNode>> built(matches.size());
  for (const std::size_t i : construction_order(graph)) {
    Node& node = graph.nodes[i];
    Budget::throw_if_stopped();
    try {
      release_constants(graph,
                        built[i].emplace(construct_node(graph, node, matches[i],
                                                        for_shapes_alone[i], shapes, runtime)),
                        uses);
    } catch (...) {
      rethrow_in(node_label(node));
    }
  }
  std::vector<ProgramNode> nodes;
  nodes.reserve(built.size());
  for (std::optional<ProgramNode>& node : built) {
    if (node) nodes.push_back(std::move(*node));
  }
  return nodes;
}

inline std::unique_ptr<Program> assemble(Graph graph, std::vector<ProgramNode> nodes,
                                         const Runtime& runtime) {
  auto program = std::make_unique<Program>();
  program->runtime = &runtime;
  program->nodes = std::move(nodes);
  for (const ProgramNode& node : program->nodes) {
    const std::string& unmet = node.kernel.report().unmet;
    if (runtime.log && !unmet.empty())
      runtime.log(LogLevel::warning, text(node.label(), ": ", unmet));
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
  for (const ProgramNode& node : program->nodes) {
    for (const NamedSubgraph& inner : node.kernel.subgraphs())
      static_cast<const CompiledSubgraph&>(*inner.subgraph)
          .list_workspaces(program->subgraph_workspaces);
  }
  return program;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the graph is changed, and then moved
inline std::unique_ptr<const Program> compile(Graph graph, const Runtime& runtime) {
  if (runtime.placement != nullptr) {
    runtime.placement->optimize(graph);
  } else {
    optimize(graph, {runtime.table, runtime.environment}, runtime.tracer.get());
  }
  std::vector<ProgramNode> nodes =
      construct_nodes(graph, bind_graph(graph, runtime.table), runtime);
  return assemble(std::move(graph), std::move(nodes), runtime);
}

}  // namespace tenon::detail
