#pragma once

#include <tenon/graph/partition.hpp>
#include <tenon/runtime/describe.hpp>
#include <tenon/runtime/device_match.hpp>
#include <tenon/runtime/device_program.hpp>

namespace tenon::detail {

struct DeviceProgramState {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the graph is changed, and then moved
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
    optimize(graph, {runtime.table, runtime.environment}, tracer);
    find_fixed_inputs(graph);
    std::vector<KernelMatch> matches = bind_graph(graph, runtime.table);
    const std::vector<bool> on_host = find_shape_nodes(
        graph, matches, [&](const OperatorEntry& entry) { return !is_among(kernels, entry); });
    move_to_device(graph, matches, on_host, {{kernels}, {}, runtime.table.isas()});
    std::vector<ProgramNode> nodes = construct_nodes(graph, matches, runtime);
    for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].can_run_early = on_host[i];
    program = assemble(std::move(graph), std::move(nodes), runtime);
    if (program->segments.size() != 1) fail("a shape depends on a value that the device computes");
    // Planning then evaluates them, however large their results.
    for (ProgramNode& node : program->nodes) node.decides_shape = node.can_run_early;
    for (const ProgramValue& value : program->values) constants.insert(value.constant.data());
    for (const SegmentValue& local : program->segments[0].values) {
      if (local.is_input && local.decides_shape) deciding.insert(local.id);
    }
    if (!deciding.empty()) fixed_inputs.reset();
  }

  DevicePlan describe(const Plan& plan) const {
    using enum DeviceMemory::Kind;
    std::vector<DeviceMemory> slots(plan.slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = plan.slots[i];
      if (slot.data == nullptr || slot.size == 0) continue;
      slots[i] = {.kind = constants.contains(slot.data) ? constant : planned,
                  .data = slot.data,
                  .bytes = slot.type.bytes(slot.size)};
    }
    for (const Plan::Patch& patch : plan.in_arena)
      slots[patch.slot] = {.kind = arena, .offset = patch.source};
    // The inputs are held first, and then the outputs.
    const Index inputs = std::ssize(program->inputs);
    for (const Plan::Patch& patch : plan.in_held) {
      slots[patch.slot] = patch.source < inputs
                              ? DeviceMemory{input, patch.source, patch.skip}
                              : DeviceMemory{output, patch.source - inputs, patch.skip};
    }
    DevicePlan result{{}, std::vector<Shape>(program->outputs.size()), plan.arena_bytes};
    for (const Plan::HeldOutput& held : plan.held_outputs)
      result.output_shapes[held.held - inputs] = *held.shape;
    for (const Step& step : plan.steps) {
      const auto first = slots.begin() + step.first_slot;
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
  std::unique_ptr<Program> program;
  std::set<const void*> constants;
  std::set<ValueId> deciding;
  std::optional<std::vector<Tensor>> fixed_inputs;
  mutable PlanCache<void> prepared;

 private:
  // The host's kernels fold constants and compute shapes. Holding only those of the operators that
  // are there already keeps the passes from bringing in one that the device lacks.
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

  void move_to_device(const Graph& graph, std::vector<KernelMatch>& matches,
                      const std::vector<bool>& on_host, const KernelTable& device) const {
    const PartialShapes shapes{graph, matches};
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (on_host[i]) continue;
      const Node& node = graph.nodes[i];
      matches[i] = match_on_device(device, graph, node, shapes.fixed(), runtime.environment);
      if (!matches[i]) fail(node_label(node), ": the provider has no kernel for it");
    }
  }
};

}  // namespace tenon::detail

namespace tenon::inline TENON_MODE {

TENON_DEFINE DeviceProgram::DeviceProgram(Graph part, KernelTable::Entries kernels,
                                          const ProviderContext& context,
                                          const ConfigOptions& config)
    : state_{std::make_shared<const detail::DeviceProgramState>(std::move(part), kernels, context,
                                                                config)} {}

TENON_DEFINE bool DeviceProgram::needs_values(Index input) const {
  return state_->deciding.contains(state_->program->inputs[input]);
}

TENON_DEFINE const std::optional<std::vector<Tensor>>& DeviceProgram::fixed_inputs() const {
  return state_->fixed_inputs;
}

TENON_DEFINE std::shared_ptr<const void> DeviceProgram::plan(
    std::span<const Tensor> inputs,
    FunctionRef<std::shared_ptr<const void>(const DevicePlan&)> prepare) const {
  const detail::Program& program = *state_->program;
  const std::vector<detail::Room> rooms(inputs.size());
  detail::PlanKey key;
  const bool keyed = detail::make_plan_key(program, program.segments[0], {inputs, rooms}, key);
  std::shared_ptr<const void> result = keyed ? state_->prepared.find(key) : nullptr;
  if (result != nullptr) return result;
  detail::traced(state_->tracer, "plan", "plan", [&] {
    const detail::Plan plan = detail::Planner{program, program.segments[0], {inputs, rooms}}.plan();
    result = prepare(state_->describe(plan));
  });
  if (keyed) state_->prepared.add(key, result);
  return result;
}

TENON_DEFINE std::vector<NodeInfo> DeviceProgram::nodes() const {
  const detail::Program& program = *state_->program;
  std::vector<NodeInfo> all;
  for (const detail::ProgramNode& node : program.nodes) {
    all.push_back(detail::describe_node(program, program.segments[0], node));
    if (node.can_run_early && !node.for_shapes_alone) all.back().variant = "while planning";
  }
  return all;
}

}  // namespace tenon::inline TENON_MODE
