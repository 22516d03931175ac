// One node of a compiled model, constructed and planned.
#pragma once

#include <tenon/codegen/model_memory.hpp>
#include <tenon/kernel/bound_kernel.hpp>

namespace tenon::detail {

// A step of an epilogue, as a generated header gives it.
struct PointwiseLine {
  const Schema* schema;
  const KernelFunctions* functions;
  std::span<const OptionInfo* const> options;
  std::span<const codegen::Literal> attributes;
};

// A node as a generated header gives it. An omitted argument is null.
struct NodeLine {
  const char* label;
  std::span<const codegen::Operand* const> inputs;
  std::span<const codegen::Operand* const> outputs;
  std::span<const codegen::Literal> attributes;
  codegen::ScratchSpace scratch;
  std::span<const PointwiseLine> epilogue;
};

class ModelNode {
 public:
  // What runs only at construction is marked cold, so that it is compiled for size.
  [[gnu::cold]] ModelNode(const NodeLine& line, const Schema& schema,
                          void (*shape_rule)(ShapeContext&), const KernelFunctions& functions,
                          KernelEnvironment environment, const Threads& threads,
                          ModelMemory& memory)
      : label_{line.label}, environment_{std::move(environment)}, threads_{threads} {
    const std::size_t inputs = std::max(line.inputs.size(), schema.inputs.size());
    std::vector<const codegen::Operand*> operands(
        inputs + std::max(line.outputs.size(), schema.outputs.size()));
    std::copy(line.inputs.begin(), line.inputs.end(), operands.data());
    std::copy(line.outputs.begin(), line.outputs.end(), operands.data() + inputs);
    describe(operands, memory);
    view_ = {slots_.data(), static_cast<int>(inputs), static_cast<int>(slots_.size() - inputs)};

    InnerKernels inner;
    for (const PointwiseLine& step : line.epilogue)
      inner.epilogue.push_back(make_pointwise_step(
          *step.schema, *step.functions, attributes_of(step.attributes, memory), environment_));
    kernel_.emplace(schema, shape_rule, functions, attributes_of(line.attributes, memory), view_,
                    environment_, std::move(inner));
    check_output_shapes();
    for (const codegen::Operand* operand : operands) {
      const bool is_banded = operand != nullptr && operand->place == codegen::Place::band;
      band_stages_.push_back(is_banded ? static_cast<int>(operand->where) : -1);
    }
    // A stage of a chain is planned with the others.
    if (std::count(band_stages_.begin(), band_stages_.end(), -1) == std::ssize(band_stages_))
      plan_ = kernel_->plan(view_, threads.count());
    // A user's kernel, or one from a later release, may need more scratch than the header reserves.
    scratch_ = plan_.scratch_bytes <= line.scratch.bytes ? memory.arena() + line.scratch.offset
                                                         : memory.allocate(plan_.scratch_bytes);
    for (Index i = 0; i < std::ssize(operands); ++i) {
      const bool is_constant = std::exchange(slots_[i].data, nullptr) != nullptr;
      if (operands[i] != nullptr && !(is_constant && is_released(i)))
        memory.attach(*operands[i], slots_[i].data);
    }
  }

  ModelNode(const ModelNode&) = delete;
  ModelNode& operator=(const ModelNode&) = delete;

  const char* label() const { return label_; }
  const BoundKernel& kernel() const { return *kernel_; }
  const Slots& slots() const { return view_; }
  // By input: the stage of the node's chain that computes it, or -1.
  std::span<const int> band_sources() const {
    return std::span{band_stages_}.first(view_.input_count);
  }

  // Out of line, so that a model's `run` is one call for each node.
  template <auto Run>
  [[gnu::noinline]] void run() const {
    RunContext context{threads_, view_, scratch_};
    try {
      Run(kernel_->instance(), plan_.state.get(), context);
    } catch (...) {
      rethrow_in(label_);
    }
  }

 private:
  [[gnu::cold]] void describe(std::span<const codegen::Operand* const> operands,
                              const ModelMemory& memory) {
    slots_.resize(operands.size());
    shapes_.resize(operands.size());
    strides_.resize(operands.size());
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const codegen::Operand* operand = operands[i];
      if (operand == nullptr) continue;
      shapes_[i] = Shape{operand->tensor.dims};
      slots_[i] = {operand->tensor.type, &shapes_[i], shapes_[i].count()};
      strides_[i] = Shape{operand->strides};
      if (!operand->strides.empty()) slots_[i].strides = &strides_[i];
      if (operand->place == codegen::Place::weights)
        slots_[i].data = const_cast<std::byte*>(memory.constant(*operand));
    }
  }

  [[gnu::cold]] static Attributes attributes_of(std::span<const codegen::Literal> literals,
                                                const ModelMemory& memory) {
    Attributes attributes;
    for (const codegen::Literal& literal : literals) {
      const auto convert = [&](const auto& value) { return value_of(value, memory); };
      attributes.emplace_back(std::string{literal.name}, std::visit(convert, literal.value));
    }
    return attributes;
  }

  template <class T>
  static Attribute::Value value_of(const T& value, [[maybe_unused]] const ModelMemory& memory) {
    if constexpr (std::same_as<T, codegen::Literal::Stored>) {
      const codegen::TensorType& type = value.values->tensor;
      const Tensor stored =
          Tensor::adopt(type.type, Shape{type.dims}, memory.constant(*value.values), nullptr);
      if (value.type == AttributeType::integers) return stored.to_vector<Index>();
      if (value.type == AttributeType::reals) return stored.to_vector<float>();
      return stored.clone();
    } else if constexpr (std::same_as<T, std::string_view>) {
      return std::string{value};
    } else if constexpr (std::same_as<T, Ints>) {
      return std::vector<Index>(value.begin(), value.end());
    } else if constexpr (std::same_as<T, std::span<const std::string_view>>) {
      return std::vector<std::string>(value.begin(), value.end());
    } else {
      return value;
    }
  }

  // The operator may have changed since the header was generated.
  void check_output_shapes() const {
    std::vector<Shape> shapes(view_.output_count);
    kernel_->infer_shapes(view_, shapes);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Slot& slot = view_.outputs()[i];
      if (slot.present()) expect_shape("an output in the generated header", *slot.shape, shapes[i]);
    }
  }

  bool is_released(Index input) const {
    const std::vector<Index>& released = kernel_->report().released_inputs;
    return std::find(released.begin(), released.end(), input) != released.end() &&
           !kernel_->schema().input(input).is(Arg::decides_shape | Arg::aliased);
  }

  const char* label_;
  KernelEnvironment environment_;
  Threads threads_;
  std::vector<Shape> shapes_;
  std::vector<Shape> strides_;
  std::vector<Slot> slots_;
  Slots view_;
  std::vector<int> band_stages_;  // by slot
  std::optional<BoundKernel> kernel_;
  KernelPlan plan_;
  std::byte* scratch_ = nullptr;
};

}  // namespace tenon::detail
