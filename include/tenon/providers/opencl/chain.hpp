// Commands that run one after another, on a queue of either kind.
#pragma once

#include <tenon/core/tensor.hpp>
#include <tenon/providers/opencl/device.hpp>

namespace tenon::opencl {

// A dense tensor in a buffer. One without elements needs none.
struct DeviceTensor {
  cl_mem buffer = nullptr;
  DataType type{};
  Shape shape{};
  Index offset = 0;  // in bytes

  Index bytes() const { return type.bytes(shape.count()); }
};

namespace detail {

// On an out-of-order queue each command waits for the event of the one before. A barrier would
// also hold up the caller's unrelated work.
class Chain {
 public:
  explicit Chain(cl_command_queue queue, std::vector<cl_event> first_waits = {})
      : queue_{queue},
        is_ordered_{(queue_info<cl_command_queue_properties>(queue, CL_QUEUE_PROPERTIES) &
                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0},
        waits_{std::move(first_waits)} {}

  cl_command_queue queue() const { return queue_; }

  // Calls a `clEnqueue` function, given the arguments between its queue and its wait list.
  template <class Function, class... Arguments>
  void add(std::string_view action, Function function, Arguments... arguments) {
    enqueue(!is_ordered_, action, function, arguments...);
  }

  // These two wait for the chain so far.
  void write(const DeviceTensor& to, const void* from) {
    if (to.bytes() == 0) return;
    add("copy to the device", api().clEnqueueWriteBuffer, to.buffer, CL_TRUE, to.offset, to.bytes(),
        from);
  }
  void read(const DeviceTensor& from, Tensor& to) {
    to.reset(from.type, from.shape);
    if (from.bytes() == 0) return;
    add("copy from the device", api().clEnqueueReadBuffer, from.buffer, CL_TRUE, from.offset,
        from.bytes(), to.mutable_data());
  }

  void copy(const DeviceTensor& from, const DeviceTensor& to) {
    if (from.bytes() == 0) return;
    add("copy a buffer", api().clEnqueueCopyBuffer, from.buffer, to.buffer, from.offset, to.offset,
        from.bytes());
  }

  // Orders the chain with commands that someone else puts on the queue.
  void barrier() {
    add("enqueue a barrier", api().clEnqueueBarrierWithWaitList);
    waits_.clear();  // so that the next one waits for everything before it
  }

  // An event that completes with the last command. The flush lets other queues wait for it.
  Handle<cl_event> finish() {
    if (!last_) enqueue(true, "enqueue a marker", api().clEnqueueMarkerWithWaitList);
    check(api().clFlush(queue_), "flush the queue");
    return last_;
  }

 private:
  template <class Function, class... Arguments>
  void enqueue(bool with_event, std::string_view action, Function function,
               Arguments... arguments) {
    cl_event event = nullptr;
    check(function(queue_, arguments..., waits_.size(), waits_.empty() ? nullptr : waits_.data(),
                   with_event ? &event : nullptr),
          action);
    last_ = Handle{event};
    waits_.assign(with_event ? 1 : 0, event);
  }

  cl_command_queue queue_;
  bool is_ordered_;
  std::vector<cl_event> waits_;
  Handle<cl_event> last_;
};

inline void wait_for(cl_event event) { check(api().clWaitForEvents(1, &event), "finish the run"); }

}  // namespace detail
}  // namespace tenon::opencl
