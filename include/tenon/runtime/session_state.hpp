// What a session and its bindings share.
#pragma once

#include <tenon/core/memory_limit.hpp>
#include <tenon/core/thread_pool.hpp>
#include <tenon/runtime/binding_state.hpp>
#include <tenon/runtime/construct.hpp>
#include <tenon/runtime/cpu_fallback.hpp>
#include <tenon/runtime/session_settings.hpp>
#include <tenon/runtime/subgraph_runner.hpp>

namespace tenon::detail::inline TENON_MODE {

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
          .memory_limit = memory_limit(config),
          .flush_denormals = flush,
          .passes = std::move(settings.passes)};
}

struct SessionState {
  SessionState(Graph graph, Runtime shared, std::span<const ProviderChoice> providers)
      : runtime{std::move(shared)}, signature{graph} {
    if (!providers.empty() && providers[0].start != nullptr) {
      runtime.placement = providers[0].start(providers, graph, runtime);
    } else if (runtime.environment.config[options::disable_cpu_fallback]) {
      std::vector<const Node*> all(graph.nodes.size());
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = &graph.nodes[i];
      refuse_cpu_fallback(all);
    }
    const DenormalFlush flush{runtime.flush_denormals};
    traced(runtime.tracer.get(), "build", "build", [&] {
      kernel_graph = classified_as(ErrorCode::invalid_model,
                                   [&] { return build_kernel_graph(std::move(graph), runtime); });
    });
    for (std::size_t i = 0; i < kernel_graph->outputs.size(); ++i) {
      signature.outputs[i].type = kernel_graph->values[kernel_graph->outputs[i]].type;
    }
    classified_as(ErrorCode::invalid_model, [&] { plan_fixed_shapes(); });
    if (runtime.log) {
      runtime.log(LogLevel::info,
                  text("session built: ", kernel_graph->nodes.size(), " nodes, ",
                       runtime.environment.cpu.isa, ", ", runtime.within_node.count(), " threads"));
    }
  }

  Runtime runtime;
  Signature signature;
  std::unique_ptr<const KernelGraph> kernel_graph;
  std::optional<Index> arena_bytes;
  mutable Pool<BindingState> bindings;

 private:
  // Planning now reports a model's faults at load, and spares the first run the work.
  void plan_fixed_shapes() {
    if (kernel_graph->segments.empty()) {
      arena_bytes = 0;
      return;
    }
    std::vector<Tensor> given(kernel_graph->standalone_count);
    for (std::size_t i = 0; i < kernel_graph->inputs.size(); ++i) {
      const Value& input = signature.inputs[i];
      const std::optional<Shape> shape = input.fixed_shape();
      if (shape)
        given[kernel_graph->values[kernel_graph->inputs[i]].standalone] =
            Tensor::adopt(input.type, *shape, nullptr, nullptr);
    }
    const Segment& segment = kernel_graph->segments.front();
    for (const int input : segment.inputs) {
      const SegmentValue& value = segment.values[input];
      if (value.decides_shape || !given[kernel_graph->values[value.id].standalone].defined())
        return;
    }
    PlanKey key;
    const std::vector<Capacity> capacities(given.size());
    make_plan_key(*kernel_graph, segment, {given, capacities}, key);
    const std::shared_ptr<const Plan> plan =
        plan_for(*kernel_graph, segment, {given, capacities}, &key);
    const auto has_subgraphs = [](const KernelNode& node) {
      return !node.kernel.subgraphs().empty();
    };
    if (kernel_graph->segments.size() == 1 && runtime.placement == nullptr &&
        std::none_of(segment.nodes.begin(), segment.nodes.end(), has_subgraphs))
      arena_bytes = plan->arena_bytes;
  }
};

}  // namespace tenon::detail::inline TENON_MODE
