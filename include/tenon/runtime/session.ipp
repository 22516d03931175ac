#pragma once

#include <tenon/core/thread_pool.hpp>
#include <tenon/core/usable_cores.hpp>
#include <tenon/runtime/binding_state.hpp>
#include <tenon/runtime/compile.hpp>
#include <tenon/runtime/session.hpp>

namespace tenon::detail {

inline Runtime make_runtime(KernelTable table, SessionSettings settings, const Cpu& cpu) {
  const ConfigOptions& config = settings.config;
  std::shared_ptr<Executor> executor = std::move(settings.executor);
  int within = config[options::intra_op_threads];
  if (within == 0) within = executor == nullptr ? usable_cores() : executor->concurrency();
  const int across =
      config[options::inter_op_threads] == 0 ? within : config[options::inter_op_threads];
  if (executor == nullptr && std::max(within, across) > 1) {
    executor = std::make_shared<ThreadPool>(std::max(within, across),
                                            std::chrono::microseconds{config[options::spin_us]});
  }
  const bool flush = config[options::flush_denormals];
  const Threads all{executor.get(), flush};
  return {.table = std::move(table),
          .environment = {config, cpu},
          .executor = std::move(executor),
          .within_node = all.at_most(within),
          .across_nodes = all.at_most(across),
          .tracer = std::move(settings.tracer),
          .log = std::move(settings.log),
          .memory_limit = config[options::memory_limit].count,
          .flush_denormals = flush};
}

struct SessionState {
  SessionState(Graph graph, Runtime shared) : runtime{std::move(shared)}, signature{graph} {
    const DenormalFlush flush{runtime.flush_denormals};
    traced(runtime.tracer.get(), "build", "build",
           [&] { program = compile(std::move(graph), runtime); });
    for (std::size_t i = 0; i < program->outputs.size(); ++i) {
      signature.outputs[i].type = program->values[program->outputs[i]].type;
    }
    plan_fixed_shapes();
    if (runtime.log) {
      runtime.log(LogLevel::info,
                  text("session built: ", program->nodes.size(), " nodes, ",
                       runtime.environment.cpu.isa, ", ", runtime.within_node.count(), " threads"));
    }
  }

  Runtime runtime;
  Signature signature;
  std::unique_ptr<const Program> program;
  std::optional<Index> arena_bytes;
  mutable Pool<BindingState> bindings;

 private:
  // Planning now reports a model's faults at load, and spares the first run the work.
  void plan_fixed_shapes() {
    if (program->segments.empty()) {
      arena_bytes = 0;
      return;
    }
    std::vector<Tensor> held(program->held_count);
    for (std::size_t i = 0; i < program->inputs.size(); ++i) {
      const Value& input = signature.inputs[i];
      const std::optional<Shape> shape = input.fixed_shape();
      if (shape)
        held[program->values[program->inputs[i]].held] =
            Tensor::adopt(input.type, *shape, nullptr, nullptr);
    }
    const Segment& segment = program->segments.front();
    for (const int input : segment.inputs) {
      const SegmentValue& value = segment.values[input];
      if (value.decides_shape || !held[program->values[value.id].held].defined()) return;
    }
    PlanKey key;
    const std::vector<Room> rooms(held.size());
    make_plan_key(*program, segment, {held, rooms}, key);
    const std::shared_ptr<const Plan> plan = plan_for(*program, segment, {held, rooms}, &key);
    const auto has_subgraphs = [](const ProgramNode& node) {
      return !node.kernel.subgraphs().empty();
    };
    if (program->segments.size() == 1 &&
        std::none_of(segment.nodes.begin(), segment.nodes.end(), has_subgraphs))
      arena_bytes = plan->arena_bytes;
  }
};

inline NodeInfo describe_node(const Program& program, const Segment& segment,
                              const ProgramNode& node) {
  const Schema& schema = node.kernel.schema();
  const KernelReport& report = node.kernel.report();
  NodeInfo info{node.name.empty() ? text("#", node.position) : node.name,
                std::string{schema.domain},
                std::string{schema.name},
                {},
                node.for_shapes_alone ? "shape only" : report.variant,
                report.unmet,
                {},
                {}};
  for (std::size_t i = 0; i < schema.constraints.size(); ++i) {
    if (node.types.bound[i].defined())
      append_item(info.types, text(schema.constraints[i].name, "=", node.types.bound[i]), " ");
  }
  for (Index i = 0; i < std::ssize(node.arguments.ids); ++i) {
    const ValueId id = node.arguments.ids[i];
    if (id == no_value) continue;
    (node.arguments.is_output(i) ? info.outputs : info.inputs)
        .push_back(program.values[segment.values[id].id].name);
  }
  return info;
}

inline void describe_nodes(const Program& program, const std::string& scope,
                           std::vector<NodeInfo>& nodes) {
  for (const Segment& segment : program.segments) {
    for (const ProgramNode& node : segment.nodes) {
      nodes.push_back(describe_node(program, segment, node));
      const std::string name = nodes.back().name.insert(0, scope);
      for (const NamedSubgraph& inner : node.kernel.subgraphs()) {
        describe_nodes(static_cast<const CompiledSubgraph&>(*inner.subgraph).program(),
                       text(name, "/", inner.name, "/"), nodes);
      }
    }
  }
}

}  // namespace tenon::detail

namespace tenon::inline TENON_MODE {

TENON_DEFINE Session::Session(Graph graph, KernelTable kernels, SessionSettings settings) {
  settings.config = kernels.with_pins(settings.config);
  const Cpu cpu = kernels.isas().select(settings.config[options::isa]);
  state_ = std::make_shared<const detail::SessionState>(
      std::move(graph), detail::make_runtime(std::move(kernels), std::move(settings), cpu));
}

TENON_DEFINE const std::vector<ValueInfo>& Session::inputs() const {
  return state_->signature.required;
}
TENON_DEFINE const std::vector<ValueInfo>& Session::overridable_initializers() const {
  return state_->signature.overridable;
}
TENON_DEFINE const std::vector<ValueInfo>& Session::constant_initializers() const {
  return state_->signature.constants;
}
TENON_DEFINE const std::vector<ValueInfo>& Session::outputs() const {
  return state_->signature.outputs;
}
TENON_DEFINE const ConfigOptions& Session::config() const {
  return state_->runtime.environment.config;
}
TENON_DEFINE const Cpu& Session::cpu() const { return state_->runtime.environment.cpu; }
TENON_DEFINE int Session::threads() const { return state_->runtime.within_node.count(); }
TENON_DEFINE std::optional<Index> Session::arena_bytes() const { return state_->arena_bytes; }

TENON_DEFINE std::vector<NodeInfo> Session::nodes() const {
  std::vector<NodeInfo> nodes;
  detail::describe_nodes(*state_->program, "", nodes);
  return nodes;
}

TENON_DEFINE Outputs Session::run(std::span<const NamedTensor> inputs,
                                  const RunOptions& options) const {
  const detail::Signature& signature = state_->signature;
  const auto make = [&] {
    return std::make_unique<detail::BindingState>(signature, *state_->program);
  };
  std::vector<NamedTensor> outputs;
  state_->bindings.borrow(make, [&](detail::BindingState& binding) {
    std::vector<bool> fed(signature.inputs.size());
    for (const NamedTensor& input : inputs) {
      const Index position = signature.input_position(input.name);
      if (fed[position]) fail("input ", Quoted{input.name}, " is given twice");
      fed[position] = true;
      binding.set_input(position, input.tensor);
    }
    binding.run(options.cancel);
    for (Index i = 0; i < std::ssize(signature.outputs); ++i) {
      outputs.push_back({signature.outputs[i].name, std::exchange(binding.output(i), {})});
    }
    binding.clear_inputs();
  });
  return Outputs{std::move(outputs)};
}

TENON_DEFINE Binding::Binding(std::shared_ptr<const detail::SessionState> session)
    : session_{std::move(session)},
      state_{std::make_unique<detail::BindingState>(session_->signature, *session_->program)} {}

TENON_DEFINE Binding::Binding(Binding&&) noexcept = default;
TENON_DEFINE Binding& Binding::operator=(Binding&&) noexcept = default;
TENON_DEFINE Binding::~Binding() = default;

TENON_DEFINE Binding& Binding::set_input(std::string_view name, const Tensor& value) {
  state_->set_input(session_->signature.input_position(name), value);
  return *this;
}

TENON_DEFINE Binding& Binding::set_output(std::string_view name, const Tensor& target) {
  state_->set_output(session_->signature.output_position(name), target);
  return *this;
}

TENON_DEFINE Binding& Binding::carry(std::string_view output, std::string_view input) {
  state_->carry(session_->signature.output_position(output),
                session_->signature.input_position(input));
  return *this;
}

TENON_DEFINE void Binding::run(const RunOptions& options) { state_->run(options.cancel); }
TENON_DEFINE const Tensor& Binding::output(Index position) const {
  return state_->output(position);
}
TENON_DEFINE const Tensor& Binding::output(std::string_view name) const {
  return output(session_->signature.output_position(name));
}
TENON_DEFINE Index Binding::arena_bytes() const { return state_->arena_bytes(); }

}  // namespace tenon::inline TENON_MODE
