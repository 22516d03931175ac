// OpenCL 1.2, loaded at its first use, so that a program still starts where there is none.
#pragma once

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#include <CL/cl.h>
#include <tenon/platform/shared_library.hpp>

#include <tenon/core/error.hpp>
#include <utility>
#include <vector>

namespace tenon::opencl::detail {

class Api {
  static void* open_library() {
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so"}) {
      if (void* library = tenon::detail::load_library(name)) return library;
    }
    fail(ErrorCode::provider,
         "cannot load libOpenCL.so.1; install an OpenCL driver and its ICD loader");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = tenon::detail::find_symbol(library_, name);
    if (address == nullptr)
      fail(ErrorCode::provider, "expected OpenCL 1.2 or later, but the library lacks ", name);
    return reinterpret_cast<Function*>(address);
  }

  void* library_ = open_library();

 public:
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wignored-attributes"
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TENON_IMPORT(name) decltype(&::name) name = find<decltype(::name)>(#name)
  TENON_IMPORT(clBuildProgram);
  TENON_IMPORT(clCreateBuffer);
  TENON_IMPORT(clCreateCommandQueue);
  TENON_IMPORT(clCreateContext);
  TENON_IMPORT(clCreateKernel);
  TENON_IMPORT(clCreateProgramWithBinary);
  TENON_IMPORT(clCreateProgramWithSource);
  TENON_IMPORT(clEnqueueBarrierWithWaitList);
  TENON_IMPORT(clEnqueueCopyBuffer);
  TENON_IMPORT(clEnqueueMarkerWithWaitList);
  TENON_IMPORT(clEnqueueNDRangeKernel);
  TENON_IMPORT(clEnqueueReadBuffer);
  TENON_IMPORT(clEnqueueWriteBuffer);
  TENON_IMPORT(clFlush);
  TENON_IMPORT(clGetCommandQueueInfo);
  TENON_IMPORT(clGetContextInfo);
  TENON_IMPORT(clGetDeviceIDs);
  TENON_IMPORT(clGetDeviceInfo);
  TENON_IMPORT(clGetEventInfo);
  TENON_IMPORT(clGetKernelWorkGroupInfo);
  TENON_IMPORT(clGetMemObjectInfo);
  TENON_IMPORT(clGetPlatformIDs);
  TENON_IMPORT(clGetProgramBuildInfo);
  TENON_IMPORT(clGetProgramInfo);
  TENON_IMPORT(clReleaseCommandQueue);
  TENON_IMPORT(clReleaseContext);
  TENON_IMPORT(clReleaseEvent);
  TENON_IMPORT(clReleaseKernel);
  TENON_IMPORT(clReleaseMemObject);
  TENON_IMPORT(clReleaseProgram);
  TENON_IMPORT(clRetainCommandQueue);
  TENON_IMPORT(clRetainContext);
  TENON_IMPORT(clRetainEvent);
  TENON_IMPORT(clRetainMemObject);
  TENON_IMPORT(clSetKernelArg);
  TENON_IMPORT(clWaitForEvents);
#undef TENON_IMPORT
#pragma GCC diagnostic pop
};

inline const Api& api() {
  static const Api loaded;
  return loaded;
}

inline std::string_view explain_status(cl_int status) {
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY: return " (out of memory or resources)";
    case CL_INVALID_BUFFER_SIZE: return " (larger than the device allows)";
    case CL_INVALID_WORK_GROUP_SIZE: return " (the device needs smaller work-groups)";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return " (an earlier command failed)";
    case CL_INVALID_ARG_INDEX:
    case CL_INVALID_ARG_SIZE:
    case CL_INVALID_KERNEL_ARGS: return " (the arguments do not match the kernel's)";
    default: return {};
  }
}

// `action` completes "OpenCL cannot ...".
inline void check(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS)
    fail(ErrorCode::provider, "OpenCL cannot ", action, ": error ", status, explain_status(status));
}

inline void retain(cl_command_queue raw) {
  check(api().clRetainCommandQueue(raw), "use the queue");
}
inline void retain(cl_context raw) { check(api().clRetainContext(raw), "use the context"); }
inline void retain(cl_event raw) { check(api().clRetainEvent(raw), "use the event"); }
inline void retain(cl_mem raw) { check(api().clRetainMemObject(raw), "use the buffer"); }

inline void release(cl_command_queue raw) { api().clReleaseCommandQueue(raw); }
inline void release(cl_context raw) { api().clReleaseContext(raw); }
inline void release(cl_event raw) { api().clReleaseEvent(raw); }
inline void release(cl_kernel raw) { api().clReleaseKernel(raw); }
inline void release(cl_mem raw) { api().clReleaseMemObject(raw); }
inline void release(cl_program raw) { api().clReleaseProgram(raw); }

// Owns one reference, or none.
template <class Raw>
class Handle {
 public:
  Handle() = default;
  explicit Handle(Raw owned) : raw_{owned} {}
  Handle(const Handle& other) : Handle{share(other.raw_)} {}
  Handle(Handle&& other) noexcept : raw_{std::exchange(other.raw_, nullptr)} {}
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() {
    if (raw_ != nullptr) detail::release(raw_);
  }

  // Takes a reference of its own to something that is the caller's.
  static Handle share(Raw borrowed) {
    if (borrowed != nullptr) retain(borrowed);
    return Handle{borrowed};
  }

  Raw get() const { return raw_; }
  explicit operator bool() const { return raw_ != nullptr; }

 private:
  Raw raw_ = nullptr;
};

// Calls a `clCreate` function, whose last argument is its status.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Handle made{function(arguments..., &status)};
  check(status, action);
  return made;
}

// These three call a `clGet...Info` function.
template <class T, class Function, class... Arguments>
std::vector<T> query_list(Function function, Arguments... arguments) {
  std::size_t bytes = 0;
  check(function(arguments..., 0, nullptr, &bytes), "describe an object");
  std::vector<T> list(bytes / sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a handle
  if (bytes > 0) check(function(arguments..., bytes, list.data(), nullptr), "describe an object");
  return list;
}

template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  std::vector<char> letters = query_list<char>(function, arguments...);
  letters.push_back('\0');
  return letters.data();
}

template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  check(function(arguments..., sizeof(T), &value, nullptr), "describe an object");
  return value;
}

}  // namespace tenon::opencl::detail
