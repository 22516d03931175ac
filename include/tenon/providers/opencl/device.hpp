// The device layer's back end for OpenCL: one device, with its context and queues.
#pragma once

#include <algorithm>
#include <tenon/providers/opencl/chain.hpp>
#include <tenon/providers/opencl/device_choice.hpp>
#include <tenon/providers/opencl/programs.hpp>

namespace tenon::opencl::detail {

class Device final : public device::detail::Backend {
 public:
  // Any of the handles may be null. Each implies those before it.
  Device(std::string_view wish, cl_device_id device, cl_context context, cl_command_queue queue) {
    std::vector<cl_device_id> candidates;
    std::string_view source = "this machine";
    if (queue != nullptr) {
      auto* const own = queue_info<cl_context>(queue, CL_QUEUE_CONTEXT);
      if (context != nullptr && context != own)
        fail("expected a queue of the given context, found one of another");
      context = own;
      candidates = {queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE)};
      source = "the given queue";
    } else if (context != nullptr) {
      candidates = query_list<cl_device_id>(api().clGetContextInfo, context, CL_CONTEXT_DEVICES);
      source = "the given context";
    }
    if (device != nullptr) {
      if (context != nullptr && std::count(candidates.begin(), candidates.end(), device) == 0)
        fail("the given device, ", Quoted{device_name(device)}, ", is not that of ", source);
      candidates = {device};
      source = "the given handle";
    }
    id_ = pick_device(candidates.empty() ? all_devices() : candidates, wish, source);
    context_ = context != nullptr ? Handle<cl_context>::share(context) : make_context();
    own_queue_ = create("make a queue", api().clCreateCommandQueue, context_.get(), id_, 0);
    queue_ = queue != nullptr ? Handle<cl_command_queue>::share(queue) : own_queue_;
  }

  cl_device_id id() const { return id_; }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }
  template <class T>
  T info(cl_device_info name) const {
    return query<T>(api().clGetDeviceInfo, id_, name);
  }

  std::string identity() const override {
    std::string all;
    for (const cl_device_info name :
         {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION})
      append_item(all, query_text(api().clGetDeviceInfo, id_, name));
    return all;
  }

  Index largest_allocation() const override {
    return static_cast<Index>(
        std::min<cl_ulong>(info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), INT64_MAX));
  }

  Owned allocate(Index bytes, const void* content) const override {
    if (bytes == 0) return {};
    return owned(create(text("allocate ", bytes, " bytes"), api().clCreateBuffer, context(),
                        CL_MEM_READ_WRITE | (content != nullptr ? CL_MEM_COPY_HOST_PTR : 0), bytes,
                        const_cast<void*>(content)));
  }

  device::detail::BoundBuffer hold(const Region& region, bool is_output) const override {
    auto* const buffer = static_cast<cl_mem>(region.buffer);
    const auto about = api().clGetMemObjectInfo;
    if (query<cl_context>(about, buffer, CL_MEM_CONTEXT) != context())
      fail("expected a buffer of the session's context, found one of another");
    if (query<cl_mem_object_type>(about, buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER)
      fail("expected a buffer, found an image");
    const Index element = region.type.bytes(1);
    if (region.offset < 0 || region.offset % element != 0)
      fail("expected an offset that is a multiple of ", element, " bytes, found ", region.offset);
    const auto size = static_cast<Index>(query<std::size_t>(about, buffer, CL_MEM_SIZE));
    if (const Index end = checked_add(region.offset, region.bytes()); end > size)
      fail("expected a buffer of at least ", end, " bytes, found one of ", size);
    const auto flags = query<cl_mem_flags>(about, buffer, CL_MEM_FLAGS);
    const bool is_write_only = (flags & CL_MEM_WRITE_ONLY) != 0;
    if (is_output && (flags & CL_MEM_READ_ONLY) != 0) fail("the buffer is CL_MEM_READ_ONLY");
    if (!is_output && is_write_only) fail("the buffer is CL_MEM_WRITE_ONLY");
    auto* const parent = query<cl_mem>(about, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    return {region, owned(Handle<cl_mem>::share(buffer)), parent != nullptr ? parent : buffer,
            region.offset + static_cast<Index>(query<std::size_t>(about, buffer, CL_MEM_OFFSET)),
            is_write_only};
  }

  std::unique_ptr<device::detail::Stream> open_stream(
      const device::detail::StreamChoice& choice) const override {
    std::vector<cl_event> waits;
    for (void* event : choice.wait_for) {
      if (event == nullptr) fail("expected an event to wait for, found null");
      if (query<cl_context>(api().clGetEventInfo, waits.emplace_back(static_cast<cl_event>(event)),
                            CL_EVENT_CONTEXT) != context())
        fail("expected an event of the session's context, found one of another");
    }
    return std::make_unique<Chain>(queue_for_run(static_cast<cl_command_queue>(choice.stream)),
                                   std::move(waits));
  }

  std::unique_ptr<device::detail::Stream> open_private_stream() const override {
    return std::make_unique<Chain>(own_queue_.get());
  }

  void wait(void* event) const override { wait_for(static_cast<cl_event>(event)); }
  bool is_pending(void* event) const override {
    return query<cl_int>(api().clGetEventInfo, static_cast<cl_event>(event),
                         CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE;
  }

  std::string_view prelude() const override { return source_prelude; }
  Owned compile(const std::string& code, bool flush_denormals) const override {
    return owned(compile_program(context(), id_, code, flush_denormals));
  }
  std::string binary_of(void* module) const override {
    return program_binary(static_cast<cl_program>(module), id_);
  }
  Owned load(const std::string& binary, bool flush_denormals) const override {
    return owned(load_program(context(), id_, binary, flush_denormals));
  }
  Owned function(void* module, const std::string& name) const override {
    return owned(create(text("find kernel ", name), api().clCreateKernel,
                        static_cast<cl_program>(module), name.c_str()));
  }

  Index largest_group(void* function) const override {
    const std::size_t along_one_axis =
        query_list<std::size_t>(api().clGetDeviceInfo, id_, CL_DEVICE_MAX_WORK_ITEM_SIZES).at(0);
    return static_cast<Index>(std::min(
        along_one_axis, function == nullptr ? info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)
                                            : query<std::size_t>(api().clGetKernelWorkGroupInfo,
                                                                 static_cast<cl_kernel>(function),
                                                                 id_, CL_KERNEL_WORK_GROUP_SIZE)));
  }

 private:
  // The session's queue, if `named` is null.
  cl_command_queue queue_for_run(cl_command_queue named) const {
    if (named == nullptr) return queue();
    if (queue_info<cl_context>(named, CL_QUEUE_CONTEXT) != context())
      fail("expected a queue of the session's context, found one of another");
    if (queue_info<cl_device_id>(named, CL_QUEUE_DEVICE) != id_)
      fail("expected a queue of device ", Quoted{device_name(id_)}, ", found one of another");
    return named;
  }

  Handle<cl_context> make_context() const {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM,
        reinterpret_cast<cl_context_properties>(info<cl_platform_id>(CL_DEVICE_PLATFORM)), 0};
    return create("make a context", api().clCreateContext, properties.data(), 1, &id_, nullptr,
                  nullptr);
  }

  cl_device_id id_ = nullptr;
  Handle<cl_context> context_;
  Handle<cl_command_queue> own_queue_;
  Handle<cl_command_queue> queue_;
};

}  // namespace tenon::opencl::detail
