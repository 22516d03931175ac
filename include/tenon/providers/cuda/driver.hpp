// CUDA's driver API, loaded at its first use, so that a program still starts where there is none.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tenon/core/error.hpp>
#include <tenon/platform/shared_library.hpp>
#include <tenon/providers/cuda/handles.hpp>

namespace tenon::cuda::detail {

using Address = unsigned long long;  // on the device

// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNodeParameters {
  void* function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes = 0;
  void** arguments = nullptr;
  std::array<void*, 3> unused{};
};

// The values that are used of the driver's enumerations.
inline constexpr int status_out_of_memory = 2;
inline constexpr int device_multiprocessors = 16;
inline constexpr int device_major = 75;
inline constexpr int device_minor = 76;
inline constexpr int pointer_on_device = 3;
inline constexpr int pointer_range_start = 11;
inline constexpr int pointer_range_size = 12;
inline constexpr int function_most_threads = 0;
inline constexpr int capture_relaxed = 2;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;

class Driver {
  static void* open_library() {
    void* library = tenon::detail::load_library("libcuda.so.1");
    if (library == nullptr)
      fail(ErrorCode::provider, "cannot load libcuda.so.1; install NVIDIA's driver");
    return library;
  }

  void* library_ = open_library();

 public:
  template <class... Parameters>
  class Call {
   public:
    Call(const Driver* driver, const char* name)
        : driver_{driver},
          name_{name},
          function_{reinterpret_cast<int (*)(Parameters...)>(
              tenon::detail::find_symbol(driver->library_, name))} {
      if (function_ == nullptr)
        fail(ErrorCode::provider, "expected a driver for CUDA 12.4 or later, but it lacks ", name);
    }

    // Zero is success.
    int status(Parameters... arguments) const { return function_(arguments...); }

    void operator()(Parameters... arguments) const {
      const int code = status(arguments...);
      if (code == 0) return;
      const char* reason = nullptr;
      driver_->describe_error.status(code, &reason);
      fail(code == status_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::provider, name_,
           " failed: ", reason != nullptr ? reason : "unknown", " (error ", code, ")");
    }

   private:
    const Driver* driver_;
    const char* name_;
    int (*function_)(Parameters...);
  };

  Driver() { Call<unsigned>{this, "cuInit"}(0); }
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  Call<int, const char**> describe_error{this, "cuGetErrorString"};
  Call<int*> version{this, "cuDriverGetVersion"};
  Call<int*> count_devices{this, "cuDeviceGetCount"};
  Call<int*, int> device_at{this, "cuDeviceGet"};
  Call<char*, int, int> device_name{this, "cuDeviceGetName"};
  Call<int*, int, int> device_attribute{this, "cuDeviceGetAttribute"};

  Call<void**, int> retain_primary_context{this, "cuDevicePrimaryCtxRetain"};
  Call<int> release_primary_context{this, "cuDevicePrimaryCtxRelease_v2"};
  Call<void*> push_context{this, "cuCtxPushCurrent_v2"};
  Call<void**> pop_context{this, "cuCtxPopCurrent_v2"};
  Call<int*> exchange_capture_mode{this, "cuThreadExchangeStreamCaptureMode"};
  Call<int*> current_device{this, "cuCtxGetDevice"};

  Call<void**, unsigned> create_stream{this, "cuStreamCreate"};
  Call<void*> destroy_stream{this, "cuStreamDestroy_v2"};
  Call<void*, void**> context_of_stream{this, "cuStreamGetCtx"};
  Call<void*, int*> is_capturing{this, "cuStreamIsCapturing"};
  Call<void*, void*, unsigned> follow_event{this, "cuStreamWaitEvent"};
  Call<void*> wait_for_stream{this, "cuStreamSynchronize"};

  Call<void**, unsigned> create_event{this, "cuEventCreate"};
  Call<void*> destroy_event{this, "cuEventDestroy_v2"};
  Call<void*, void*> record_event{this, "cuEventRecord"};
  Call<void*> query_event{this, "cuEventQuery"};
  Call<void*> wait_for_event{this, "cuEventSynchronize"};

  Call<Address*, std::size_t, void*> allocate{this, "cuMemAllocAsync"};
  Call<Address, void*> free{this, "cuMemFreeAsync"};
  Call<void*, int, Address> pointer_attribute{this, "cuPointerGetAttribute"};
  Call<Address, const void*, std::size_t, void*> copy_to_device{this, "cuMemcpyHtoDAsync_v2"};
  Call<void*, Address, std::size_t, void*> copy_to_host{this, "cuMemcpyDtoHAsync_v2"};
  Call<Address, Address, std::size_t, void*> copy{this, "cuMemcpyDtoDAsync_v2"};

  Call<void**, const void*> load_module{this, "cuModuleLoadData"};
  Call<void*> unload_module{this, "cuModuleUnload"};
  Call<void**, void*, const char*> find_function{this, "cuModuleGetFunction"};
  Call<int*, int, void*> function_attribute{this, "cuFuncGetAttribute"};
  Call<void*, std::size_t, std::size_t*, std::size_t*> function_parameter{this,
                                                                          "cuFuncGetParamInfo"};
  Call<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**,
       void**>
      launch_kernel{this, "cuLaunchKernel"};

  Call<void**, unsigned> create_graph{this, "cuGraphCreate"};
  Call<void*> destroy_graph{this, "cuGraphDestroy"};
  Call<void**, void*, void* const*, std::size_t, const KernelNodeParameters*> add_node{
      this, "cuGraphAddKernelNode_v2"};
  Call<void**, void*, unsigned long long> instantiate_graph{this, "cuGraphInstantiateWithFlags"};
  Call<void*> destroy_instance{this, "cuGraphExecDestroy"};
  Call<void*, void*, const KernelNodeParameters*> update_node{this,
                                                              "cuGraphExecKernelNodeSetParams_v2"};
  Call<void*, void*> launch_graph{this, "cuGraphLaunch"};
};

inline const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

// The result of a call whose first parameter receives it.
template <class Result, class... Parameters, class... Arguments>
Result get(const Driver::Call<Result*, Parameters...>& call, Arguments... arguments) {
  Result result{};
  call(&result, arguments...);
  return result;
}

inline Address address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// NOLINTNEXTLINE(performance-no-int-to-ptr): the host never reads through it
inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

}  // namespace tenon::cuda::detail
