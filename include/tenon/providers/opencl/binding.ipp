#pragma once

#include <tenon/device/binding_state.hpp>
#include <tenon/providers/opencl/binding.hpp>
#include <tenon/providers/opencl/device.hpp>

namespace tenon::opencl {
namespace detail {

inline device::detail::Region region_of(const DeviceTensor& tensor) {
  return {tensor.buffer, tensor.type, tensor.shape, tensor.offset};
}

inline device::detail::StreamChoice stream_of(const RunOptions& options) {
  return {options.queue, {options.wait_for.begin(), options.wait_for.end()}};
}

}  // namespace detail

inline namespace TENON_MODE {

TENON_DEFINE Binding::Binding(Session session)
    : state_{std::make_unique<device::detail::BindingState>(std::move(session))} {
  if (dynamic_cast<const detail::Device*>(state_->backend()) == nullptr)
    fail("expected a session whose provider has an OpenCL context");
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
  return Event{detail::Handle<cl_event>::share(
      static_cast<cl_event>(state_->enqueue(detail::stream_of(options)).get()))};
}

TENON_DEFINE void Binding::run(const RunOptions& options) {
  state_->run(detail::stream_of(options));
}
TENON_DEFINE void Binding::wait() { state_->wait(); }

TENON_DEFINE DeviceTensor Binding::output(std::string_view name) const {
  const device::detail::Region region = state_->output(name);
  return {static_cast<cl_mem>(region.buffer), region.type, region.shape, region.offset};
}

TENON_DEFINE Tensor Binding::download(std::string_view name) { return state_->download(name); }

TENON_DEFINE cl_context Binding::context() const {
  return static_cast<const detail::Device*>(state_->backend())->context();
}
TENON_DEFINE cl_command_queue Binding::queue() const {
  return static_cast<const detail::Device*>(state_->backend())->queue();
}

}  // namespace TENON_MODE
}  // namespace tenon::opencl
