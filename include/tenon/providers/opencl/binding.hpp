#pragma once

#include <tenon/providers/opencl/api.hpp>
#include <tenon/runtime/session.hpp>
namespace tenon::device::detail::inline TENON_MODE {
class BindingState;
}

namespace tenon::opencl {

// A dense tensor in an OpenCL buffer. `buffer` may be null if it has no elements.
struct DeviceTensor {
  cl_mem buffer = nullptr;
  DataType type{};
  Shape shape{};
  Index offset = 0;  // in bytes

  Index bytes() const { return type.bytes(shape.count()); }
};

// Owns one reference to a `cl_event`.
class Event {
 public:
  Event() = default;
  explicit Event(detail::Handle<cl_event> handle) : handle_{std::move(handle)} {}

  // The native handle, valid as long as this object.
  cl_event get() const { return handle_.get(); }

 private:
  detail::Handle<cl_event> handle_;
};

// Where a run is enqueued, and what it waits for.
struct RunOptions {
  cl_command_queue queue = nullptr;  // in place of the session's; of the same context and device
  // Events that must complete before the run starts. If one is from another queue, flush that.
  std::vector<cl_event> wait_for{};
};

inline namespace TENON_MODE {

// Runs a session on the caller's OpenCL buffers and queues. It holds a reference to each buffer
// while that is bound. Runs share working memory, so each waits for the one before, on whichever
// queue. Use a binding from one thread at a time.
class Binding {
 public:
  // The session needs the OpenCL provider, or OpenVINO's with a context or a queue.
  explicit Binding(Session session);
  Binding(Binding&&) noexcept;
  Binding& operator=(Binding&&) noexcept;
  // It does not wait: runs that are enqueued still finish.
  ~Binding();

  // Binds an input to a buffer, which is read in place at each run.
  Binding& set_input(std::string_view name, const DeviceTensor& value);
  // Sets an input from the host, copying the elements now. An input whose values decide shapes must
  // be given this way.
  Binding& set_input(std::string_view name, const Tensor& value);

  // Makes runs write an output into `target`, which must have its type and shape.
  Binding& set_output(std::string_view name, const DeviceTensor& target);

  // Makes each run's output the next run's input, on the device and without a copy. Setting the
  // input starts afresh.
  Binding& carry(std::string_view output, std::string_view input);

  // Enqueues a run and returns, without waiting for the device. The event completes with the run.
  // A model that is split between providers is refused.
  Event enqueue(const RunOptions& options = {});

  // Waits for the runs so far, and throws if one has failed, as on an index out of range.
  void wait();

  // Runs and waits. Unlike `enqueue`, it accepts a model that is split between providers, whose
  // inputs and outputs then pass through the host.
  void run(const RunOptions& options = {});

  // Where the last run leaves an output. If the binding owns that buffer, it is valid until the
  // next run.
  DeviceTensor output(std::string_view name) const;

  // Waits, and copies an output to the host.
  Tensor download(std::string_view name);

  // The context that the session was given, or has made.
  cl_context context() const;
  // The queue that the session was given, or has made.
  cl_command_queue queue() const;

 private:
  std::unique_ptr<device::detail::BindingState> state_;
};

}  // namespace TENON_MODE
}  // namespace tenon::opencl

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/opencl/binding.ipp>
#endif
