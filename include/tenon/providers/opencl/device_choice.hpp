// Finds the device that an option asks for.
#pragma once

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

// The first candidate that matches `wish`, preferring a GPU. `source` says where the candidates are
// from.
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
  fail(ErrorCode::invalid_argument, "option device asks for ", Quoted{wish}, ", but ", source,
       " has only ", names);
}

}  // namespace tenon::opencl::detail
