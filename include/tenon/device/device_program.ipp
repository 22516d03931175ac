#pragma once

#include <tenon/device/device_program.hpp>
#include <tenon/graph/partition.hpp>
#include <tenon/runtime/describe.hpp>
#include <tenon/runtime/device_match.hpp>

namespace tenon::detail::inline TENON_MODE {

struct DeviceProgramState {
  DeviceProgramState(Graph graph, KernelTable::Entries kernels, const ProviderContext& context,
                     const ConfigOptions& config)
      : runtime{.table = table_for(graph, context.kernels, kernels),
                .environment = {config, context.cpu},
                .executor = {},
                .within_node = {},
                .across_nodes = {},
                .tracer = {},
                .log = {},
                .memory_limit = memory_limit(config)},
        tracer{context.tracer} {
    const KernelTable device{{kernels}, {}, runtime.table.isas()};
    AnalyzedGraph all = run_pipeline(std::move(graph), {.table = runtime.table,
                                                        .environment = runtime.environment,
                                                        .tracer = tracer,
                                                        .device = &device});
    find_fixed_inputs(all.graph);
    const std::vector<bool> on_host =
        find_shape_nodes(all.graph, all.matches,
                         [&](const OperatorEntry& entry) { return !is_among(kernels, entry); });
    move_to_device(all, on_host, device);
    std::vector<KernelNode> nodes = construct_nodes(all, device, runtime);
    for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].can_run_early = on_host[i];
    kernel_graph = assemble(std::move(all.graph), std::move(nodes), runtime);
    if (kernel_graph->segments.size() != 1)
      fail("a shape depends on a value that the device computes");
    // Makes planning evaluate every host node, however large its result.
    for (KernelNode& node : kernel_graph->nodes) node.decides_shape = node.can_run_early;

    for (const SegmentValue& local : kernel_graph->segments[0].values) {
      if (local.is_input && local.decides_shape) deciding.insert(local.id);
    }
    if (!deciding.empty()) fixed_inputs.reset();
  }

  DevicePlan describe(const Plan& plan, Index piece_bytes) const {
    const Index inputs = std::ssize(kernel_graph->inputs);
    DevicePlan result{
        {}, std::vector<Shape>(kernel_graph->outputs.size()), plan.arena_bytes, piece_bytes};
    for (const Plan::StandaloneOutput& output : plan.standalone_outputs)
      result.output_shapes[output.standalone - inputs] = *output.shape;
    for (const Step& step : plan.steps) {
      const auto first = plan.locations.begin() + step.first_slot;
      const auto middle = first + step.input_count;
      result.steps.push_back({step.state.get(),
                              {first, middle},
                              {middle, middle + step.output_count},
                              step.scratch_offset,
                              step.node->label()});
    }
    return result;
  }

  Runtime runtime;
  Tracer* tracer;
  std::unique_ptr<KernelGraph> kernel_graph;

  std::set<ValueId> deciding;
  std::optional<std::vector<Tensor>> fixed_inputs;
  mutable PlanCache<void> prepared;

 private:
  // The host's kernels fold constants and compute shapes. The table holds only those for operators
  // that the graph already has, so that no pass brings in an operator that the device lacks.
  static KernelTable table_for(const Graph& graph, const KernelTable& host,
                               KernelTable::Entries kernels) {
    std::set<std::pair<std::string_view, std::string_view>> present{{"", "Transpose"}};
    for (const Node& node : graph.nodes) present.emplace(node.domain, node.op_type);
    KernelTable table{{}, {}, host.isas()};
    for (const auto& [domain, name] : present) {
      for (const OperatorEntry* entry : host.find(domain, name)) {
        if (entry->expand == nullptr) table.add({&entry, 1});
      }
    }
    table.add(kernels);
    return table;
  }

  void find_fixed_inputs(const Graph& graph) {
    fixed_inputs.emplace();
    for (const ValueId id : graph.inputs) {
      const std::optional<Shape> shape = graph.values[id].fixed_shape();
      if (!shape) return fixed_inputs.reset();
      fixed_inputs->push_back(Tensor::adopt(graph.values[id].type, *shape, nullptr, nullptr));
    }
  }

  void move_to_device(AnalyzedGraph& all, const std::vector<bool>& on_host,
                      const KernelTable& device) const {
    for (std::size_t i = 0; i < on_host.size(); ++i) {
      if (on_host[i]) continue;
      const Node& node = all.graph.nodes[i];
      all.matches[i] = match_on_device(device, all, node, runtime.environment);
      if (!all.matches[i]) fail(node_label(node), ": the provider has no kernel for it");
    }
  }
};

}  // namespace tenon::detail::inline TENON_MODE

namespace tenon::inline TENON_MODE {

TENON_DEFINE DeviceProgram::DeviceProgram(Graph part, KernelTable::Entries kernels,
                                          const ProviderContext& context,
                                          const ConfigOptions& config, Index largest_allocation)
    : state_{std::make_shared<const detail::DeviceProgramState>(std::move(part), kernels, context,
                                                                config)},
      piece_bytes_{largest_allocation / buffer_alignment * buffer_alignment} {}

TENON_DEFINE bool DeviceProgram::needs_values(Index input) const {
  return state_->deciding.contains(state_->kernel_graph->inputs[input]);
}

TENON_DEFINE const std::optional<std::vector<Tensor>>& DeviceProgram::fixed_inputs() const {
  return state_->fixed_inputs;
}

TENON_DEFINE std::shared_ptr<const void> DeviceProgram::plan(
    std::span<const Tensor> inputs,
    FunctionRef<std::shared_ptr<const void>(const DevicePlan&)> prepare) const {
  const detail::KernelGraph& kernel_graph = *state_->kernel_graph;
  const std::vector<detail::Capacity> capacities(inputs.size());
  detail::PlanKey key;
  const bool keyed =
      detail::make_plan_key(kernel_graph, kernel_graph.segments[0], {inputs, capacities}, key);
  std::shared_ptr<const void> result = keyed ? state_->prepared.find(key) : nullptr;
  if (result != nullptr) return result;
  detail::traced(state_->tracer, "plan", "plan", [&] {
    const detail::Plan plan =
        detail::Planner{kernel_graph, kernel_graph.segments[0], {inputs, capacities}}.plan(
            piece_bytes_);
    result = prepare(state_->describe(plan, piece_bytes_));
  });
  if (keyed) state_->prepared.add(key, result);
  return result;
}

TENON_DEFINE std::vector<NodeInfo> DeviceProgram::nodes() const {
  const detail::KernelGraph& kernel_graph = *state_->kernel_graph;
  std::vector<NodeInfo> all;
  for (const detail::KernelNode& node : kernel_graph.nodes) {
    all.push_back(detail::describe_node(kernel_graph, kernel_graph.segments[0], node));
    if (node.can_run_early && !node.for_shapes_alone) all.back().variant = "while planning";
  }
  return all;
}

}  // namespace tenon::inline TENON_MODE
