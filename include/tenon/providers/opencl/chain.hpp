// Commands that run one after another, on an in-order or an out-of-order queue.
#pragma once

#include <tenon/device/backend.hpp>
#include <tenon/providers/opencl/api.hpp>

namespace tenon::opencl::detail {

using device::detail::Owned;
using device::detail::Region;

template <class Raw>
Owned owned(Handle<Raw> handle) {
  const auto owner = std::make_shared<Handle<Raw>>(std::move(handle));
  return {owner, owner->get()};
}

template <class T>
T queue_info(cl_command_queue queue, cl_command_queue_info name) {
  return query<T>(api().clGetCommandQueueInfo, queue, name);
}

// On an out-of-order queue each command waits for the event of the one before. A barrier would
// also hold up the caller's unrelated work.
class Chain final : public device::detail::Stream {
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

  void write(const Region& to, const void* from) override {
    if (to.bytes() == 0) return;
    add("copy to the device", api().clEnqueueWriteBuffer, static_cast<cl_mem>(to.buffer), CL_TRUE,
        to.offset, to.bytes(), from);
  }

  void read(const Region& from, void* to) override {
    if (from.bytes() == 0) return;
    add("copy from the device", api().clEnqueueReadBuffer, static_cast<cl_mem>(from.buffer),
        CL_TRUE, from.offset, from.bytes(), to);
  }

  void copy(const Region& from, const Region& to) override {
    if (from.bytes() == 0) return;
    add("copy a buffer", api().clEnqueueCopyBuffer, static_cast<cl_mem>(from.buffer),
        static_cast<cl_mem>(to.buffer), from.offset, to.offset, from.bytes());
  }

  void launch(device::detail::Launches& launches) override {
    for (const device::detail::Launch& one : launches.all) {
      try {
        launch(one);
      } catch (...) {
        tenon::detail::rethrow_in(std::string{one.label});
      }
    }
  }

  // Orders the chain with commands that someone else puts on the queue.
  void barrier() {
    add("enqueue a barrier", api().clEnqueueBarrierWithWaitList);
    waits_.clear();  // so that the next one waits for everything before it
  }

  // The flush lets other queues wait for it.
  Owned record() override {
    if (!last_) enqueue(true, "enqueue a marker", api().clEnqueueMarkerWithWaitList);
    check(api().clFlush(queue_), "flush the queue");
    return owned(last_);
  }

 private:
  // Sub-buffers would have to be aligned and created for every plan, so a tensor is two arguments.
  void launch(const device::detail::Launch& one) {
    auto* const kernel = static_cast<cl_kernel>(one.function);
    cl_uint next = 0;
    const auto set = [&](const void* value, std::size_t bytes) {
      check(api().clSetKernelArg(kernel, next++, bytes, value), "set an argument");
    };
    for (const device::detail::KernelArgument& argument : one.arguments) {
      if (!argument.bytes.empty()) {
        set(argument.bytes.data(), argument.bytes.size());
        continue;
      }
      set(&argument.buffer, sizeof(cl_mem));
      set(&argument.element, sizeof(cl_long));
    }
    const auto group = static_cast<std::size_t>(one.group_size);
    const std::size_t items = group * one.groups;
    add("launch the kernel", api().clEnqueueNDRangeKernel, kernel, 1, nullptr, &items, &group);
  }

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

}  // namespace tenon::opencl::detail
