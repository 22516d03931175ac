#pragma once

#include <tenon/device/binding_state.hpp>
#include <tenon/providers/cuda/binding.hpp>
#include <tenon/providers/cuda/device.hpp>

namespace tenon::cuda {
namespace detail {

inline device::detail::Region region_of(const DeviceTensor& tensor) {
  return {tensor.data, tensor.type, tensor.shape};
}

inline device::detail::StreamChoice stream_of(const RunOptions& options) {
  return {handle_of(options.stream), {options.wait_for.begin(), options.wait_for.end()}};
}

}  // namespace detail

inline namespace TENON_MODE {

TENON_DEFINE Binding::Binding(Session session)
    : state_{std::make_unique<device::detail::BindingState>(std::move(session))} {
  if (dynamic_cast<const detail::Device*>(state_->backend()) == nullptr)
    fail("expected a session with the CUDA provider");
}
TENON_DEFINE Binding::Binding(Binding&&) noexcept = default;
TENON_DEFINE Binding& Binding::operator=(Binding&&) noexcept = default;
TENON_DEFINE Binding::~Binding() = default;

TENON_DEFINE Binding& Binding::set_input(std::string_view name, const DeviceTensor& value) {
  state_->set_input(name, detail::region_of(value));
  return *this;
}

TENON_DEFINE Binding& Binding::set_input(std::string_view name, const Tensor& value) {
  state_->set_input(name, value);
  return *this;
}

TENON_DEFINE Binding& Binding::set_output(std::string_view name, const DeviceTensor& target) {
  state_->set_output(name, detail::region_of(target));
  return *this;
}

TENON_DEFINE Binding& Binding::carry(std::string_view output, std::string_view input) {
  state_->carry(output, input);
  return *this;
}

TENON_DEFINE Event Binding::enqueue(const RunOptions& options) {
  return Event{state_->enqueue(detail::stream_of(options))};
}

TENON_DEFINE void Binding::run(const RunOptions& options) {
  state_->run(detail::stream_of(options));
}
TENON_DEFINE void Binding::wait() { state_->wait(); }

TENON_DEFINE DeviceTensor Binding::output(std::string_view name) const {
  const device::detail::Region region = state_->output(name);
  return {region.buffer, region.type, region.shape};
}

TENON_DEFINE Tensor Binding::download(std::string_view name) { return state_->download(name); }

TENON_DEFINE StreamHandle Binding::stream() const {
  return static_cast<const detail::Device*>(state_->backend())->stream();
}

}  // namespace TENON_MODE
}  // namespace tenon::cuda
