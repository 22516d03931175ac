// Settles which device, context and queue a provider works with.
#pragma once

#include <algorithm>
#include <tenon/core/option.hpp>
#include <tenon/providers/opencl/api.hpp>

namespace tenon::opencl::detail {

inline std::string device_name(cl_device_id device) {
  return query_text(api().clGetDeviceInfo, device, CL_DEVICE_NAME);
}

inline std::vector<cl_device_id> all_devices() {
  cl_uint count = 0;
  // The loader reports having no platform as an error.
  if (api().clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<cl_platform_id> platforms(count);
  check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS)
      continue;
    devices.resize(devices.size() + count);
    check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count,
                               devices.data() + devices.size() - count, nullptr),
          "list its devices");
  }
  return devices;
}

// `wish` is "auto", a kind of device, a position among all devices, or a part of a name.
inline bool is_wished(cl_device_id device, std::string_view wish) {
  const auto type = query<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if (wish == "auto") return true;
  if (wish == "gpu") return (type & CL_DEVICE_TYPE_GPU) != 0;
  if (wish == "cpu") return (type & CL_DEVICE_TYPE_CPU) != 0;
  if (wish == "accelerator") return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0;
  if (std::size_t position = 0; tenon::detail::parse_number(wish, position)) {
    const std::vector<cl_device_id> all = all_devices();
    return position < all.size() && all[position] == device;
  }
  return device_name(device).find(wish) != std::string::npos;
}

// A GPU, if one of those wished for is. `source` says where the candidates are from.
inline cl_device_id pick_device(std::span<const cl_device_id> candidates, std::string_view wish,
                                std::string_view source) {
  for (const std::string_view kind : {"gpu", "auto"}) {
    for (cl_device_id device : candidates) {
      if (is_wished(device, wish) && is_wished(device, kind)) return device;
    }
  }
  if (candidates.empty()) fail("found no OpenCL device; install a driver, or PoCL for the CPU");
  std::string names;
  for (cl_device_id device : candidates) append_item(names, text(Quoted{device_name(device)}));
  fail("option device asks for ", Quoted{wish}, ", but ", source, " has only ", names);
}

template <class T>
T queue_info(cl_command_queue queue, cl_command_queue_info name) {
  return query<T>(api().clGetCommandQueueInfo, queue, name);
}

class Device {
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
  // The caller's work never holds this one up.
  cl_command_queue own_queue() const { return own_queue_.get(); }

  template <class T>
  T info(cl_device_info name) const {
    return query<T>(api().clGetDeviceInfo, id_, name);
  }

  std::string identity() const {
    std::string all;
    for (const cl_device_info name :
         {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION})
      append_item(all, query_text(api().clGetDeviceInfo, id_, name));
    return all;
  }

  // The session's queue, if `named` is null.
  cl_command_queue queue_for_run(cl_command_queue named) const {
    if (named == nullptr) return queue();
    if (queue_info<cl_context>(named, CL_QUEUE_CONTEXT) != context())
      fail("expected a queue of the session's context, found one of another");
    if (queue_info<cl_device_id>(named, CL_QUEUE_DEVICE) != id_)
      fail("expected a queue of device ", Quoted{device_name(id_)}, ", found one of another");
    return named;
  }

  // No bytes make no buffer, since OpenCL has no empty one. Filling it involves no queue.
  Handle<cl_mem> allocate(Index bytes, const void* content = nullptr) const {
    if (bytes == 0) return {};
    return create(text("allocate ", bytes, " bytes"), api().clCreateBuffer, context(),
                  CL_MEM_READ_WRITE | (content != nullptr ? CL_MEM_COPY_HOST_PTR : 0), bytes,
                  const_cast<void*>(content));
  }

 private:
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

// A buffer that is replaced when more is needed, or when far less has been for a while. Commands
// that use the old one keep it alive.
class GrowingBuffer {
 public:
  cl_mem reserve(const Device& device, Index bytes) {
    small_runs_ = tenon::detail::is_oversized(bytes_, bytes) ? small_runs_ + 1 : 0;
    if (bytes <= bytes_ && small_runs_ <= tenon::detail::runs_before_release) return buffer_.get();
    *this = {};
    if (bytes > 0) buffer_ = device.allocate(bytes);
    bytes_ = bytes;
    return buffer_.get();
  }

 private:
  Handle<cl_mem> buffer_;
  Index bytes_ = 0;
  int small_runs_ = 0;
};

}  // namespace tenon::opencl::detail
