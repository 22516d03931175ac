// The classes that a header from `tenon compile` uses. They need no graph, session or protobuf.
#pragma once

#include <tenon/codegen/fixed_view.hpp>
#include <tenon/codegen/model_node.hpp>
#include <tenon/kernel/operator_table.hpp>

namespace tenon::ops {}

namespace tenon::codegen::inline TENON_ABI {

// An input that may be left out, because the model has a default for it.
template <class T, Index... Dims>
using OptionalView = std::optional<FixedView<T, Dims...>>;

// The view's elements, or null if the input was left out.
template <class View>
const void* address(const std::optional<View>& view) {
  return view ? view->data() : nullptr;
}

// The constants that a generated header gives its `Machine`.
struct Layout {
  Index arena_bytes;
  int max_threads;
  std::uint64_t weights_checksum;
  std::span<const Port> ports;
};

// The run-time state of a compiled model: its memory, options, threads and nodes. It can be moved,
// since the parts that nodes point to are on the heap.
class Machine {
 public:
  template <class... Settings>
  [[gnu::cold]] Machine(const Layout& layout, Pinned<Settings...> /*pins*/, const Weights& weights,
                        Executor* executor)
      : settings_{Settings::pair...},
        memory_{layout.arena_bytes, layout.ports, matching(weights, layout)} {
    const ConfigOptions config = with_settings({}, options::built_in);
    environment_ = {config, select_cpu(config[options::isa])};
    flush_denormals_ = config[options::flush_denormals];
    threads_ = Threads{executor, flush_denormals_}.at_most(layout.max_threads);
  }

  // Constructs and plans one node, which the machine owns.
  const detail::ModelNode* add(const detail::NodeLine& line, const Schema& schema,
                               void (*shape_rule)(ShapeContext&),
                               const detail::KernelFunctions& functions,
                               std::span<const OptionInfo* const> own_options) {
    const detail::DenormalFlush flush{flush_denormals_};
    try {
      detail::KernelEnvironment environment{with_settings(environment_.config, own_options),
                                            environment_.cpu};
      for (const detail::PointwiseLine& step : line.epilogue)
        environment.config = with_settings(environment.config, step.options);
      nodes_.push_back(std::make_unique<detail::ModelNode>(
          line, schema, shape_rule, functions, std::move(environment), threads_, memory_));
    } catch (...) {
      detail::rethrow_in(line.label);
    }
    return nodes_.back().get();
  }

  // The `count` nodes that were added last, from which `Bands` makes a chain.
  std::span<const std::unique_ptr<detail::ModelNode>> last_nodes(Index count) const {
    return std::span{nodes_}.last(count);
  }
  // Constructs a `Part` from the threads, the memory and `arguments`. The machine owns it.
  template <class Part, class... Arguments>
  const Part* add_part(const Arguments&... arguments) {
    return static_cast<const Part*>(
        parts_.emplace_back(new Part{threads_, memory_, arguments...}).get());
  }

  // Releases the weights. Call this after the last `add`.
  void finish() { memory_.finish(); }

  const Cpu& cpu() const { return environment_.cpu; }
  // Returns the carried state to its defaults, or to zero.
  void reset() { memory_.reset(); }

  // A view of a port's current memory.
  template <class View>
  View port(Index number) const {
    return View::at(static_cast<typename View::Element*>(memory_.port(number)));
  }

  // Points the ports at the caller's memory, calls `steps`, and carries the state to the next run.
  template <class Steps>
  void run(std::initializer_list<const void*> inputs_and_outputs, const Steps& steps) {
    memory_.begin_run(inputs_and_outputs);
    const detail::DenormalFlush flush{flush_denormals_};
    steps();
    memory_.end_run();
  }

 private:
  static const Weights& matching(const Weights& weights, const Layout& layout) {
    if (weights.checksum() != layout.weights_checksum)
      fail("these weights are not the ones that were written with this model's header");
    return weights;
  }

  [[gnu::cold]] ConfigOptions with_settings(ConfigOptions config,
                                            std::span<const OptionInfo* const> known) const {
    for (const auto& [key, value] : settings_) {
      for (const OptionInfo* option : known) {
        if (option->key == key) config.set_text(key, value, known);
      }
    }
    return config;
  }

  std::vector<std::pair<std::string_view, std::string_view>> settings_;
  detail::ModelMemory memory_;
  detail::KernelEnvironment environment_;
  bool flush_denormals_ = false;
  Threads threads_;
  std::vector<std::unique_ptr<detail::ModelNode>> nodes_;
  std::vector<detail::Erased> parts_;
};

// A node, whose kernel the compiler picks from the operator, the opset and one type per constraint.
// It has no destructor, so a class with thousands of them needs no code to unwind.
template <class Operator, int Opset, class Pins, class... Bound>
class Step {
  using Op = typename detail::NewestRevision<AtOpset<Operator, Opset>>::type;

  template <std::size_t... Constraints>
  static auto select(std::index_sequence<Constraints...> /*constraints*/) {
    constexpr const auto& served = detail::served_by<Op>;
    if constexpr ((served[Constraints].types.contains(type_of<Bound>) && ...)) {
      return detail::AdapterFor<Op, Pins,
                                std::conditional_t<served[Constraints].erased, Any, Bound>...>{};
    } else {
      static_assert(sizeof(error::no_kernel_is_built_for_these_types<Op, Bound...>));
    }
  }

  using Selected = decltype(select(std::index_sequence_for<Bound...>{}));
  static constexpr detail::KernelFunctions functions = Selected::functions();
  static constexpr detail::KernelFunctions as_step{functions.create, nullptr, nullptr,
                                                   functions.pointwise, nullptr};

 public:
  [[gnu::noinline]] Step(Machine& machine, const char* label,
                         std::initializer_list<const Operand*> inputs,
                         std::initializer_list<const Operand*> outputs,
                         std::span<const Literal> attributes = {}, ScratchSpace scratch = {},
                         std::initializer_list<detail::PointwiseLine> epilogue = {})
      : node_{machine.add({label, inputs, outputs, attributes, scratch, epilogue},
                          detail::schema_of<Op>, Op::shape, functions, detail::options_of<Op>())} {}

  // The same kernel, as a step in another node's epilogue.
  static detail::PointwiseLine pointwise(std::span<const Literal> attributes) {
    if (functions.pointwise == nullptr)
      fail(ErrorCode::invalid_operator, detail::schema_of<Op>.name,
           " is no longer pointwise; compile the model again");
    return {&detail::schema_of<Op>, &as_step, detail::options_of<Op>(), attributes};
  }

  void operator()() const { node_->run<&Selected::run>(); }

 private:
  const detail::ModelNode* node_;
};

}  // namespace tenon::codegen::inline TENON_ABI
