// A model's one plan, with every value's place spelt out. It is the plan that a session would make.
#pragma once

#include <numeric>
#include <tenon/codegen/static_graph.hpp>
#include <tenon/codegen/tables.hpp>
#include <tenon/core/thread_pool.hpp>
#include <tenon/plan/planner.hpp>
#include <tenon/runtime/subgraph_runner.hpp>

namespace tenon::detail {

struct CompileRequest {
  std::string name;
  ConfigOptions config{};
  std::vector<std::pair<std::string, Shape>> shapes{};
  std::vector<std::pair<std::string, std::string>> carried{};  // an output, and the input it feeds
  bool freeze_initializers = false;
};

struct StaticPlan {
  static constexpr int none = -1;

  struct Operand {
    codegen::Place place;
    Index where;   // not yet known for weights
    Tensor value;  // has elements only for weights
    std::string name;
    Index skip = 0;
    Shape strides{};
  };

  struct Port {
    codegen::Port::Role role;
    std::string name;
    Tensor shape;  // has no elements
    int source = none;
  };

  struct Step {
    const Schema* schema;
    Index opset;
    TypeBinding types;
    std::string label;
    Attributes attributes;
    codegen::ScratchSpace scratch;
    std::vector<int> inputs{};
    std::vector<int> outputs{};
    std::vector<Step> epilogue{};
    Index chain_steps = 0;  // on the first step of a chain, whose scratch serves them all
    BandCut cut{};
  };

  std::vector<Operand> operands;
  std::vector<Port> ports;  // in the order of their roles
  std::vector<Step> steps;
  Index arena_bytes = 0;
  int max_threads = 1;
  ConfigOptions config;
  std::map<std::string_view, bool> needs;  // by the key of a flag that guards code
};

class StaticPlanner {
 public:
  StaticPlanner(Graph graph, const KernelTable& table, const CompileRequest& request)
      : graph_{std::move(graph)}, runtime_{make_runtime(table, table.with_pins(request.config))} {
    result_.config = runtime_.environment.config;
    result_.max_threads = runtime_.within_node.count();
    const DenormalFlush flush{runtime_.flush_denormals};
    if (request.freeze_initializers) freeze_initializers(graph_);
    fix_input_shapes(graph_, request.shapes);
    AnalyzedGraph all = run_pipeline(std::move(graph_), {table, runtime_.environment});
    refuse_dynamic_nodes(all.graph, all.matches);
    // Kernels release their constants as they pack them, and this copy keeps its own.
    graph_ = all.graph;
    std::vector<KernelNode> nodes = construct_nodes(all, table, runtime_);
    kernel_graph_ = assemble(std::move(all.graph), std::move(nodes), runtime_);
    standalone_.resize(kernel_graph_->standalone_count);
    for (const ValueId id : graph_.inputs)
      standalone_[standalone(id)] =
          shape_only(graph_.values[id].type, *graph_.values[id].fixed_shape());
    if (!kernel_graph_->segments.empty())
      plan_ = plan_segment(*kernel_graph_, kernel_graph_->segments[0],
                           {standalone_, std::vector<Capacity>(standalone_.size())});
    for (const Plan::StandaloneOutput& output : plan_.standalone_outputs)
      standalone_[output.standalone] = shape_only(output.type, *output.shape);
    result_.arena_bytes = plan_.arena_bytes;
    add_ports(request.carried);
    add_steps();
  }

  StaticPlan result() && { return std::move(result_); }

 private:
  using Place = codegen::Place;
  using Port = codegen::Port;

  static Runtime make_runtime(const KernelTable& table, const ConfigOptions& config) {
    if (config[options::inter_op_threads] != 1)
      fail("a compiled model runs its nodes in order, so threads.inter_op must be 1");
    const int threads = config[options::intra_op_threads];
    if (threads == 0 && config.is_set(options::intra_op_threads))
      fail("a compiled model needs its largest number of threads, found 0");
    // Planning runs on this processor, whichever `cpu.isa` the model is for.
    const auto pool = std::make_shared<ThreadPool>(threads, std::chrono::microseconds{0});
    const Isa wanted = config[options::isa];
    const bool is_at_hand = table.isas().contains(wanted) && processor_has(wanted);
    return {table,
            {config, table.isas().select(is_at_hand ? wanted : Isa::automatic)},
            pool,
            Threads{pool.get()},
            {},
            {},
            {},
            memory_limit(config),
            config[options::flush_denormals]};
  }

  static Tensor shape_only(DataType type, const Shape& shape) {
    return Tensor::adopt(type, shape, nullptr, nullptr);
  }

  int standalone(ValueId id) const { return kernel_graph_->values[id].standalone; }

  int add_operand(Place place, Index where, Tensor value, const std::string& name) {
    result_.operands.push_back({place, where, std::move(value), name});
    return static_cast<int>(result_.operands.size()) - 1;
  }

  void add_ports(std::span<const std::pair<std::string, std::string>> carried) {
    std::vector<Index> inputs(graph_.inputs.size());
    std::vector<Index> outputs(graph_.outputs.size());
    std::iota(inputs.begin(), inputs.end(), 0);
    std::iota(outputs.begin(), outputs.end(), 0);
    std::vector<Index> states;
    std::vector<Index> next_states;
    for (const auto& [output, input] : carried) {
      states.push_back(position_of(graph_, graph_.inputs, "input", input));
      next_states.push_back(position_of(graph_, graph_.outputs, "output", output));
      if (std::erase(inputs, states.back()) == 0)
        fail("input ", Quoted{input}, " is carried twice");
      std::erase(outputs, next_states.back());
      const Tensor from = shape_of(graph_.outputs[next_states.back()]);
      const Tensor to = shape_of(graph_.inputs[states.back()]);
      if (from.type() != to.type() || from.shape() != to.shape())
        fail("output ", Quoted{output}, " is ", from, ", but input ", Quoted{input}, " is ", to);
    }
    std::vector<ValueId> ids;
    const auto add = [&](Port::Role role, const std::vector<Index>& positions,
                         const std::vector<ValueId>& among) {
      for (const Index position : positions) {
        const ValueId id = ids.emplace_back(among[position]);
        result_.ports.push_back({role, graph_.values[id].name, shape_of(id)});
        const bool is_read = role == Port::input || role == Port::state;
        if (is_read || kernel_graph_->values[id].computed)
          port_of_.emplace(standalone(id), std::ssize(ids) - 1);
      }
    };
    add(Port::input, inputs, graph_.inputs);
    add(Port::output, outputs, graph_.outputs);
    add(Port::state, states, graph_.inputs);
    add(Port::next_state, next_states, graph_.outputs);
    for (Index i = 0; i < std::ssize(ids); ++i) result_.ports[i].source = source_of_port(i, ids[i]);
  }

  Tensor shape_of(ValueId id) const {
    const Tensor& tensor =
        standalone(id) < 0 ? graph_.values[id].initializer : standalone_[standalone(id)];
    return shape_only(tensor.type(), tensor.shape());
  }

  int source_of_port(Index port, ValueId id) {
    const Value& value = graph_.values[id];
    if (standalone(id) >= 0 && port_of_.at(standalone(id)) != port)
      return add_operand(Place::port, port_of_.at(standalone(id)), shape_of(id), value.name);
    if (!value.initializer.defined()) return StaticPlan::none;
    return add_operand(Place::weights, 0, value.initializer, value.name);
  }

  void add_steps() {
    std::map<ValueId, const Node*> producers;
    for (const Node& node : graph_.nodes) producers[node.outputs[0]] = &node;
    std::map<std::pair<ValueId, Place>, int> numbered;
    for (const Step& step : plan_.steps) {
      const KernelNode& node = *step.node;
      const Schema& schema = node.kernel.schema();
      // A function's body may have another opset than the model.
      const auto opset = std::clamp<Index>(opset_of(graph_, schema.domain), schema.opsets.first,
                                           schema.opsets.last);
      StaticPlan::Step own{&schema,
                           opset,
                           node.types,
                           node.label(),
                           node.kernel.attributes(),
                           {step.scratch_offset, step.scratch_bytes}};
      if (step.bands != nullptr)
        std::tie(own.chain_steps, own.cut) =
            std::pair{step.bands->stage_count(), step.bands->cut()};
      for (int i = 0; i < step.input_count + step.output_count; ++i) {
        std::vector<int>& list = i < step.input_count ? own.inputs : own.outputs;
        const Slot& slot = plan_.slots[step.first_slot + i];
        if (!slot.present()) {
          list.push_back(StaticPlan::none);
          continue;
        }
        const ValueId id = kernel_graph_->segments[0].values[node.arguments.ids[i]].id;
        if (i == step.input_count) own.epilogue = epilogue_of(*producers.at(id));
        const auto [place, where, skip] = place_of(plan_.locations[step.first_slot + i]);
        const auto [entry, is_new] = numbered.try_emplace({id, place});
        if (is_new) {
          entry->second =
              add_operand(place, where, content(id, place, slot), graph_.values[id].name);
          result_.operands.back().skip = skip;
          if (slot.strides != nullptr) result_.operands.back().strides = *slot.strides;
        }
        list.push_back(entry->second);
      }
      for (const auto& [key, is_needed] : node.kernel.report().needs)
        result_.needs[key] |= is_needed;
      result_.steps.push_back(std::move(own));
    }
  }

  std::tuple<Place, Index, Index> place_of(const Location& location) const {
    if (location.space == Location::Space::arena) return {Place::arena, location.offset, 0};
    if (location.space == Location::Space::band) return {Place::band, location.index, 0};
    if (location.space != Location::Space::tensor) return {Place::weights, 0, 0};
    return {Place::port, port_of_.at(static_cast<int>(location.index)), location.offset};
  }

  std::vector<StaticPlan::Step> epilogue_of(const Node& node) const {
    std::vector<StaticPlan::Step> steps;
    for (const Node& step : node.epilogue) {
      const KernelMatch match = match_step(runtime_.table, step);
      steps.push_back({&match.entry->schema, step.opset, match.binding, {}, step.attributes, {}});
    }
    return steps;
  }

  // An operand's tensor. Only those stored with the weights have elements: a constant, a view of
  // one, or a result that planning computed.
  Tensor content(ValueId id, Place place, const Slot& slot) const {
    if (place != Place::weights) return shape_only(slot.type, *slot.shape);
    return graph_.values[id].is_constant() ? graph_.values[id].initializer : slot.borrow().clone();
  }

  Graph graph_;
  Runtime runtime_;
  std::unique_ptr<const KernelGraph> kernel_graph_;
  std::vector<Tensor> standalone_;
  Plan plan_;
  std::map<int, Index> port_of_;  // by standalone number: the port that has the value first
  StaticPlan result_;
};

}  // namespace tenon::detail
