// Runs a session on the caller's CUDA memory and streams.
#pragma once

#include <optional>
#include <tenon/providers/cuda/handles.hpp>
#include <tenon/runtime/session.hpp>
namespace tenon::device::detail::inline TENON_MODE {
class BindingState;
}

namespace tenon::cuda {

// A dense tensor in memory that the GPU can reach. One without elements needs none.
struct DeviceTensor {
  void* data = nullptr;
  DataType type{};
  Shape shape{};

  Index bytes() const { return type.bytes(shape.count()); }
};

// Shares one event.
class Event {
 public:
  Event() = default;
  explicit Event(std::shared_ptr<void> handle) : handle_{std::move(handle)} {}
  EventHandle get() const { return static_cast<EventHandle>(handle_.get()); }

 private:
  std::shared_ptr<void> handle_;
};

struct RunOptions {
  // In place of the session's, and of the same context. Null is CUDA's legacy default stream.
  std::optional<StreamHandle> stream{};
  std::vector<EventHandle> wait_for{};
};

inline namespace TENON_MODE {

// Memory that is bound must stay allocated until its runs have finished. Runs share working memory,
// so each waits for the one before, on whichever stream. Use a binding from one thread at a time.
class Binding {
 public:
  // The session needs the CUDA provider.
  explicit Binding(Session session);
  Binding(Binding&&) noexcept;
  Binding& operator=(Binding&&) noexcept;
  // Runs that are enqueued still finish. It waits for them only if it holds the last copy of the
  // session.
  ~Binding();

  // The buffer is read in place, at each run.
  Binding& set_input(std::string_view name, const DeviceTensor& value);
  // The elements are copied now. An input whose values decide shapes must be given this way.
  Binding& set_input(std::string_view name, const Tensor& value);

  // The target must have the output's type and shape.
  Binding& set_output(std::string_view name, const DeviceTensor& target);

  // Makes each run's output the next run's input, on the device and without a copy. Setting the
  // input starts afresh.
  Binding& carry(std::string_view output, std::string_view input);

  // Enqueues a run and returns, without waiting for the device. The event completes with the run.
  // A model that is split between providers is refused.
  Event enqueue(const RunOptions& options = {});

  // Waits for the runs so far, and throws if one has failed, as on an index out of range.
  void wait();

  // Runs and waits. It takes a split model too, whose inputs and outputs then pass through the
  // host.
  void run(const RunOptions& options = {});

  // Where the last run leaves an output. A buffer of the binding's own is good until the next run.
  DeviceTensor output(std::string_view name) const;

  // Waits, and copies an output to the host.
  Tensor download(std::string_view name);

  // The one that the session was given, or has made.
  StreamHandle stream() const;

 private:
  std::unique_ptr<device::detail::BindingState> state_;
};

}  // namespace TENON_MODE
}  // namespace tenon::cuda

#ifndef TENON_LINKED_ISAS
#include <tenon/providers/cuda/binding.ipp>
#endif
