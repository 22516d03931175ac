#pragma once

#include <tenon/runtime/describe.hpp>
#include <tenon/runtime/session.hpp>
#include <tenon/runtime/session_state.hpp>

namespace tenon::inline TENON_MODE {

TENON_DEFINE Session::Session(Graph graph, KernelTable kernels, SessionSettings settings,
                              const RunOptions& options) {
  detail::reporting_out_of_memory([&] {
    settings.config = kernels.with_pins(settings.config);
    const detail::Budget budget{detail::memory_limit(settings.config), options};
    const Cpu cpu = kernels.isas().select(settings.config[options::isa]);
    const std::vector<ProviderChoice> providers = std::move(settings.providers);
    state_ = std::make_shared<const detail::SessionState>(
        std::move(graph), detail::make_runtime(std::move(kernels), std::move(settings), cpu),
        providers);
  });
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
  detail::describe_nodes(*state_->kernel_graph, "", nodes);
  return nodes;
}

TENON_DEFINE Outputs Session::run(std::span<const NamedTensor> inputs,
                                  const RunOptions& options) const {
  const detail::Signature& signature = state_->signature;
  const auto make = [&] {
    return std::make_unique<detail::BindingState>(signature, *state_->kernel_graph);
  };
  std::vector<NamedTensor> outputs;
  const auto work = [&](detail::BindingState& binding) {
    std::vector<bool> fed(signature.inputs.size());
    for (const NamedTensor& input : inputs) {
      const Index position = signature.input_position(input.name);
      if (fed[position]) fail("input ", Quoted{input.name}, " is given twice");
      fed[position] = true;
      binding.set_input(position, input.tensor);
    }
    binding.run(options);
    for (Index i = 0; i < std::ssize(signature.outputs); ++i) {
      outputs.push_back({signature.outputs[i].name, std::exchange(binding.output(i), {})});
    }
    binding.clear_inputs();
  };
  detail::reporting_out_of_memory([&] { state_->bindings.borrow(make, work); });
  return Outputs{std::move(outputs)};
}

TENON_DEFINE Binding::Binding(std::shared_ptr<const detail::SessionState> session)
    : session_{std::move(session)}, state_{detail::reporting_out_of_memory([&] {
        return std::make_unique<detail::BindingState>(session_->signature, *session_->kernel_graph);
      })} {}

TENON_DEFINE Binding::Binding(Binding&&) noexcept = default;

// The old state goes first, since its plans may refer to the old session's kernels and providers.
TENON_DEFINE Binding& Binding::operator=(Binding&& other) noexcept {
  state_ = std::move(other.state_);
  session_ = std::move(other.session_);
  return *this;
}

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

TENON_DEFINE Binding& Binding::carry_caches(Index batch) {
  detail::reporting_out_of_memory([&] { state_->carry_caches(batch); });
  return *this;
}

TENON_DEFINE Index Binding::cache_length() const { return state_->cache_length(); }
TENON_DEFINE void Binding::rewind(Index length) { state_->rewind(length); }

TENON_DEFINE Binding Binding::fork() const {
  Binding child{session_};
  child.state_->fork_from(*state_);
  return child;
}

TENON_DEFINE void Binding::run(const RunOptions& options) {
  detail::reporting_out_of_memory([&] { state_->run(options); });
}
TENON_DEFINE const Tensor& Binding::output(Index position) const {
  return state_->output(position);
}
TENON_DEFINE const Tensor& Binding::output(std::string_view name) const {
  return output(session_->signature.output_position(name));
}
TENON_DEFINE Index Binding::arena_bytes() const { return state_->arena_bytes(); }

}  // namespace tenon::inline TENON_MODE
