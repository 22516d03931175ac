// A provider's part, as a step in the session's plan.
#pragma once

#include <tenon/graph/part_step.hpp>
#include <tenon/runtime/provider_interface.hpp>

namespace tenon::detail {

class PlacedPart final : public PartStep {
 public:
  // Later kernels rely on the `fixed_shapes` of the part's outputs, so each run checks those.
  PlacedPart(const std::string& provider, const Graph& part,
             std::vector<std::optional<Shape>> fixed_shapes)
      : inputs{names(part, part.inputs)},
        outputs{names(part, part.outputs)},
        fixed_shapes_{std::move(fixed_shapes)} {
    for (const Node& node : part.nodes) {
      nodes.push_back({.name = name_or_number(node.name, node.position),
                       .domain = node.domain,
                       .op_type = node.op_type,
                       .inputs = names(part, node.inputs),
                       .outputs = names(part, node.outputs),
                       .provider = provider});
    }
    for (std::size_t i = 0; i < inputs.size(); ++i)
      parameters_.push_back({inputs[i], {}, part.values[part.inputs[i]].type});
    for (std::size_t i = 0; i < outputs.size(); ++i)
      parameters_.push_back({outputs[i], {}, part.values[part.outputs[i]].type, Arg::late});
    const std::span<const Parameter> all = parameters_;
    entry_.schema = {internal_domain,
                     "Partition",
                     {1, 1},
                     0,
                     all.first(inputs.size()),
                     all.subspan(inputs.size()),
                     {},
                     {}};
    entry_.kernels = {&functions_, 1};
    functions_.run = [](const void* self, const void* plan, RunContext& context) {
      classified_as(ErrorCode::provider, [&] {
        static_cast<const PlacedPart*>(static_cast<const PartStep*>(self))->run(plan, context);
      });
    };
  }

  // This is separate from the constructor, since the graph must release the part's weights before
  // the part is compiled.
  void set_partition(std::unique_ptr<Partition> compiled) {
    partition_ = std::move(compiled);
    partition_->describe(nodes);
    planned_ = dynamic_cast<const PlannedPartition*>(partition_.get());
    for (Index i = 0; planned_ != nullptr && i < std::ssize(parameters_); ++i)
      parameters_[i].flags =
          i < std::ssize(inputs) && planned_->needs_values(i) ? Arg::decides_shape : Arg::single;
  }

  const Partition& partition() const { return *partition_; }
  const OperatorEntry& entry() const override { return entry_; }

  void infer_shapes(Slots slots, std::span<Shape> shapes) const override {
    if (planned_ == nullptr) return;
    const SharedPlan plan = planned_->plan(borrow(slots.inputs()));
    if (plan->output_shapes().size() != shapes.size())
      fail(ErrorCode::provider, "expected a plan with ", shapes.size(), " outputs, found ",
           plan->output_shapes().size());
    for (std::size_t i = 0; i < shapes.size(); ++i)
      check_shape(i, shapes[i] = plan->output_shapes()[i]);
  }

  KernelPlan plan(Slots slots) const override {
    if (planned_ == nullptr) return {};
    return {Erased{new SharedPlan{planned_->plan(borrow(slots.inputs()))}}};
  }

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<NodeInfo> nodes;

 private:
  using SharedPlan = std::shared_ptr<const PartitionPlan>;

  static std::vector<std::string> names(const Graph& graph, std::span<const ValueId> ids) {
    std::vector<std::string> all;
    for (const ValueId id : ids) {
      if (id != no_value) all.push_back(graph.values[id].name);
    }
    return all;
  }

  static std::vector<Tensor> borrow(std::span<const Slot> slots) {
    std::vector<Tensor> all(slots.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = slots[i].borrow();
    return all;
  }

  void check_shape(std::size_t output, const Shape& found) const {
    if (const std::optional<Shape>& fixed = fixed_shapes_[output]; fixed && *fixed != found)
      fail(ErrorCode::provider, "output ", Quoted{outputs[output]}, " must have shape ", *fixed,
           ", but the provider gave ", found);
  }

  void run(const void* plan, RunContext& context) const {
    const std::vector<Tensor> given = borrow(context.slots().inputs());
    const std::span<const Slot> slots = context.slots().outputs();
    std::vector<Tensor> results(slots.size());
    if (planned_ != nullptr) {
      for (std::size_t i = 0; i < slots.size(); ++i)
        results[i] = Tensor::wrap(slots[i].type, *slots[i].shape, slots[i].data, nullptr);
      return (*static_cast<const SharedPlan*>(plan))->run(context, given, results);
    }
    for (std::size_t i = 0; i < slots.size(); ++i)
      results[i] = std::move(LateOut<Any>{slots[i]}.tensor());
    partition_->run(given, results);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (results[i].type() != slots[i].type)
        fail("output ", Quoted{outputs[i]}, " must be ", slots[i].type, ", but the provider gave ",
             results[i].type());
      check_shape(i, results[i].shape());
      LateOut<Any>{slots[i]}.tensor() =
          results[i].borrowed() ? results[i].clone() : std::move(results[i]);
    }
  }

  std::vector<std::optional<Shape>> fixed_shapes_;
  std::vector<Parameter> parameters_;  // the inputs, and then the outputs
  KernelFunctions functions_{};
  OperatorEntry entry_{};
  std::unique_ptr<Partition> partition_;
  const PlannedPartition* planned_ = nullptr;
};

}  // namespace tenon::detail
