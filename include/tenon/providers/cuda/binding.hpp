#pragma once

#include <optional>
#include <tenon/providers/cuda/handles.hpp>
#include <tenon/runtime/session.hpp>
namespace tenon::device::detail::inline TENON_MODE {
class BindingState;
}

namespace tenon::cuda {

// A dense tensor in memory that the GPU can reach. `data` may be null if it has no elements.
struct DeviceTensor {
  void* data = nullptr;
  DataType type{};
  Shape shape{};

  Index bytes() const { return type.bytes(shape.count()); }
};

// A shared reference to a CUDA event, which completes with a run.
class Event {
 public:
  Event() = default;
  explicit Event(std::shared_ptr<void> handle) : handle_{std::move(handle)} {}
  // The native handle, valid as long as any copy of this object.
  EventHandle get() const { return static_cast<EventHandle>(handle_.get()); }

 private:
  std::shared_ptr<void> handle_;
};

// Where a run is enqueued, and what it waits for.
struct RunOptions {
  // A stream to use in place of the session's, of the same context. Null is CUDA's legacy default
  // stream.
  std::optional<StreamHandle> stream{};
  std::vector<EventHandle> wait_for{};  // events that must complete before the run starts
};

inline namespace TENON_MODE {

// Runs a session on the caller's CUDA memory and streams. Memory that is bound must stay allocated
// until its runs have finished. Runs share working memory, so each waits for the one before, on
// whichever stream. Use a binding from one thread at a time.
class Binding {
 public:
  // The session needs the CUDA provider.
  explicit Binding(Session session);
  Binding(Binding&&) noexcept;
  Binding& operator=(Binding&&) noexcept;
  // Runs that are enqueued still finish. It waits for them only if it holds the last copy of the
  // session.
  ~Binding();

  // Binds an input to device memory, which is read in place at each run.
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

  // The stream that the session was given, or has made.
  StreamHandle stream() const;

 private:
  std::unique_ptr<device::detail::BindingState> state_;
};

}  // namespace TENON_MODE
}  // namespace tenon::cuda

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/cuda/binding.ipp>
#endif
