#pragma once

#include <tenon/plan/segments.hpp>
#include <tenon/platform/memory.hpp>
#include <tenon/runtime/subgraph_runner.hpp>

namespace tenon::detail::inline TENON_MODE {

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

inline KernelNode construct_node(const AnalyzedGraph& all, Node& node, const KernelMatch& match,
                                 bool for_shapes_alone, const KernelTable& steps,
                                 const Runtime& runtime) {
  const OperatorEntry& entry = *match.entry;
  InnerKernels inner;
  for (const Node& step : node.epilogue) {
    try {
      const KernelMatch own = match_step(steps, step);
      inner.epilogue.push_back(make_pointwise_step(own.entry->schema, *own.functions,
                                                   step.attributes, runtime.environment));
    } catch (...) {
      rethrow_in(node_label(step));
    }
  }
  std::size_t captured = 0;
  for_each_subgraph(all.graph, node, [&](const std::string& name, Graph subgraph) {
    const std::size_t first = std::exchange(captured, captured + subgraph.captures.size());
    inner.subgraphs.push_back(
        {name, std::make_unique<SubgraphRunner>(name, std::move(subgraph), runtime, first)});
  });
  const bool early = can_run_early(node, entry.schema);
  // The compiled subgraphs replace the graphs, which would otherwise keep their weights alive.
  for (Attribute& attribute : node.attributes) {
    if (subgraph_in(attribute) != nullptr) attribute.value = std::shared_ptr<const Graph>{};
  }
  NodeArguments arguments{node, entry.schema};
  const std::vector<Slot> slots = all.slots(arguments);
  static constexpr KernelFunctions no_kernel{};
  BoundKernel kernel{entry.schema,
                     entry.shape,
                     for_shapes_alone ? no_kernel : *match.functions,
                     std::move(node.attributes),
                     arguments.over(slots.data()),
                     runtime.environment,
                     std::move(inner)};
  // Without an attribute that says otherwise, a cache is [..., tokens, depth].
  const Attribute* axis = find_attribute(kernel.attributes(), "axis");
  const Index* stated = axis == nullptr ? nullptr : std::get_if<Index>(&axis->value);
  const Index appended_axis = stated == nullptr ? -2 : *stated;
  return {.kernel = std::move(kernel),
          .arguments = std::move(arguments),
          .name = node.name,
          .position = node.position,
          .expanded_from = node.expanded_from,
          .types = match.binding,
          .view = entry.view,
          .part = node.part,
          .appended_axis = appended_axis,
          .can_run_early = early,
          .for_shapes_alone = for_shapes_alone};
}

// Frees a constant as soon as its last reader has packed it, so that weights are held once.
inline void release_constants(Graph& graph, const KernelNode& node, std::vector<int>& uses) {
  for (const Index input : node.kernel.report().released_inputs) {
    const ValueId id = node.arguments.ids[input];
    // Planning reads these, whatever the kernel has copied.
    if (node.kernel.schema().input(input).is(Arg::decides_shape | Arg::aliased)) continue;
    if (!graph.values[id].is_constant()) continue;
    Tensor& constant = graph.values[id].initializer;
    if (--uses[id] == 0)
      constant = Tensor::adopt(constant.type(), constant.shape(), nullptr, nullptr);
    // An embedding table that is also the last layer's weights stays in use, but a run reads few of
    // its rows, so its mapped pages are dropped too.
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

TENON_DEFINE std::vector<KernelNode> construct_nodes(AnalyzedGraph& all, const KernelTable& steps,
                                                     const Runtime& runtime) {
  Graph& graph = all.graph;
  const std::span<const KernelMatch> matches = all.matches;
  const std::vector<bool> for_shapes_alone = find_nodes_for_shapes_alone(graph, matches);

  std::vector<int> uses = graph.use_counts();
  std::vector<std::optional<KernelNode>> built(matches.size());
  for (const std::size_t i : construction_order(graph)) {
    Node& node = graph.nodes[i];
    throw_if_cancelled();
    try {
      release_constants(graph,
                        built[i].emplace(construct_node(all, node, matches[i], for_shapes_alone[i],
                                                        steps, runtime)),
                        uses);
    } catch (...) {
      rethrow_in(node_label(node));
    }
  }
  std::vector<KernelNode> nodes;
  nodes.reserve(built.size());
  for (std::optional<KernelNode>& node : built) {
    if (node) nodes.push_back(std::move(*node));
  }
  return nodes;
}

TENON_DEFINE std::unique_ptr<KernelGraph> assemble(Graph graph, std::vector<KernelNode> nodes,
                                                   const Runtime& runtime) {
  auto kernel_graph = std::make_unique<KernelGraph>();
  kernel_graph->runtime = &runtime;
  kernel_graph->nodes = std::move(nodes);
  for (const KernelNode& node : kernel_graph->nodes) {
    const std::string& unmet = node.kernel.report().unmet;
    if (runtime.log && !unmet.empty())
      runtime.log(LogLevel::warning, text(node.label(), ": ", unmet));
  }
  kernel_graph->values.reserve(graph.values.size());
  for (Value& value : graph.values) {
    kernel_graph->values.push_back({std::move(value.name), value.type,
                                    value.is_constant() ? std::move(value.initializer) : Tensor{}});
  }
  kernel_graph->inputs = std::move(graph.inputs);
  kernel_graph->captures = std::move(graph.captures);
  kernel_graph->outputs = std::move(graph.outputs);
  Segmenter{*kernel_graph}.run();
  for (const KernelNode& node : kernel_graph->nodes) {
    for (const NamedSubgraph& inner : node.kernel.subgraphs())
      static_cast<const SubgraphRunner&>(*inner.subgraph)
          .list_workspaces(kernel_graph->subgraph_workspaces);
  }
  return kernel_graph;
}

TENON_DEFINE std::unique_ptr<const KernelGraph> build_kernel_graph(Graph graph,
                                                                   const Runtime& runtime) {
  AnalyzedGraph all = run_pipeline(std::move(graph), {.table = runtime.table,
                                                      .environment = runtime.environment,
                                                      .tracer = runtime.tracer.get(),
                                                      .added = runtime.passes,
                                                      .placement = runtime.placement.get()});
  std::vector<KernelNode> nodes = construct_nodes(all, runtime.table, runtime);
  return assemble(std::move(all.graph), std::move(nodes), runtime);
}

}  // namespace tenon::detail::inline TENON_MODE
