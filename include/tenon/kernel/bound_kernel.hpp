// One node's kernel through its three phases. Sessions, folding and typed calls all use this.
#pragma once

#include <tenon/kernel/operator_entry.hpp>

namespace tenon::detail {

struct KernelPlan {
  Erased state;
  Index scratch_bytes = 0;
  bool idle = false;  // every output is empty, so the kernel is neither planned nor run
  double operations = 0;
  std::uint32_t inputs_of_any_shape = 0;  // bit i is set if the plan holds for any shape of input i
};

class BoundKernel {
 public:
  // The slots need types, and have shapes and values as far as those never change.
  BoundKernel(const Schema& schema, void (*shape_rule)(ShapeContext&),
              const KernelFunctions& functions, Attributes attributes, Slots slots,
              const KernelEnvironment& environment, InnerKernels inner = {})
      : schema_{&schema},
        shape_rule_{shape_rule},
        functions_{&functions},
        attributes_{std::move(attributes)},
        inner_{std::move(inner)} {
    for (const PointwiseStep& step : inner_.epilogue) {
      if (!step.unmet.empty()) append_item(report_.unmet, step.unmet, "; ");
    }
    if (functions.create == nullptr) return;
    instance_ =
        functions.create(KernelInfo{schema, attributes_, slots, environment, inner_, report_});
  }

  const Schema& schema() const { return *schema_; }
  const Attributes& attributes() const { return attributes_; }
  const KernelReport& report() const { return report_; }
  std::span<const NamedSubgraph> subgraphs() const { return inner_.subgraphs; }
  const void* instance() const { return instance_.get(); }
  auto run_function() const { return functions_->run; }

  // The input slots need shapes, and values where the schema says so.
  void infer_shapes(Slots slots, std::span<Shape> outputs,
                    const Attributes* changed = nullptr) const {
    std::fill(outputs.begin(), outputs.end(), Shape{});
    ShapeContext context{*schema_, changed == nullptr ? attributes_ : *changed, slots, outputs};
    shape_rule_(context);
    for (const Shape& shape : outputs) shape.count();
  }

  // The output slots now need shapes too, except late ones.
  KernelPlan plan(Slots slots, int threads, const Attributes* changed = nullptr) const {
    KernelPlan plan;
    const auto outputs = slots.outputs();
    plan.idle = std::all_of(outputs.begin(), outputs.end(), [](const Slot& slot) {
      return !slot.present() || (slot.shape != nullptr && slot.size == 0);
    });
    if (functions_->plan == nullptr) plan.inputs_of_any_shape = ~0U;
    if (plan.idle || functions_->plan == nullptr) return plan;
    PlanContext context{*schema_, changed == nullptr ? attributes_ : *changed, slots, threads};
    plan.state = functions_->plan(instance(), context);
    plan.scratch_bytes = context.scratch_bytes();
    plan.operations = context.operations();
    plan.inputs_of_any_shape = context.inputs_of_any_shape();
    return plan;
  }

  // Nothing, if the node cannot run in bands along this axis.
  std::optional<Reach> reach(Slots slots, Index axis, bool is_input_banded) const {
    if (functions_->reach != nullptr)
      return functions_->reach(instance(),
                               {{*schema_, attributes_, slots, 1}, axis, is_input_banded});
    if (!schema_->is(Trait::elementwise) || schema_->is(Trait::random) || report_.knows_sizes)
      return {};
    Reach all;
    for (Index i = 0; i < slots.input_count; ++i) all.inputs.push_back(i);
    return all;
  }

  // Plans and runs once on the caller's thread, into new tensors. `slots` holds the inputs and then
  // the outputs, of which only the types are read.
  std::vector<Tensor> evaluate(std::span<const Slot> slots, int input_count) const {
    std::vector<Slot> own{slots.begin(), slots.end()};
    const Slots all{own.data(), input_count, static_cast<int>(own.size()) - input_count};
    std::vector<Shape> shapes(all.output_count);
    infer_shapes(all, shapes);
    std::vector<Tensor> outputs(all.output_count);
    for (int i = 0; i < all.output_count; ++i) {
      Slot& slot = own[input_count + i];
      if (!slot.present()) continue;
      if (schema_->output(i).is(Arg::late)) {
        slot = {slot.type, nullptr, 0, &outputs[i]};
      } else {
        outputs[i].reset(slot.type, shapes[i]);
        slot = Slot::of(outputs[i]);
      }
    }
    const KernelPlan once = plan(all, 1);
    if (once.idle) return outputs;
    const Buffer scratch = once.scratch_bytes > 0 ? Buffer{once.scratch_bytes} : Buffer{};
    const Threads caller;
    RunContext context{caller, all, scratch.data()};
    functions_->run(instance(), once.state.get(), context);
    return outputs;
  }

 private:
  const Schema* schema_;
  void (*shape_rule_)(ShapeContext&);
  const KernelFunctions* functions_;
  Attributes attributes_;
  InnerKernels inner_;
  KernelReport report_;
  Erased instance_;
};

// Constructs the kernel of a node in an epilogue, which sees no shapes.
inline PointwiseStep make_pointwise_step(const Schema& schema, const KernelFunctions& functions,
                                         Attributes attributes,
                                         const KernelEnvironment& environment) {
  std::vector<Slot> slots(schema.inputs.size() + schema.outputs.size());
  slots[0].type = slots[schema.inputs.size()].type = type_of<float>;
  const Slots view{slots.data(), static_cast<int>(schema.inputs.size()),
                   static_cast<int>(schema.outputs.size())};
  const auto kernel = std::make_shared<const BoundKernel>(schema, nullptr, functions,
                                                          std::move(attributes), view, environment);
  // Drops the instruction set from the variant, since the host node's variant already names it.
  std::string_view own = kernel->report().variant;
  const std::string isa = text(environment.cpu.isa);
  if (own.starts_with(isa)) own.remove_prefix(std::min(own.size(), isa.size() + 1));
  return {text("+", schema.name, own.empty() ? "" : " ", own),
          kernel->report().unmet,
          functions.expression == nullptr
              ? ""
              : functions.expression({schema, kernel->attributes(), view}),
          functions.pointwise,
          {kernel, kernel->instance()}};
}

}  // namespace tenon::detail
