// The application's side: a context, streams and memory, through NVIDIA's own header.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <semaphore>
#include <tenon/providers/cuda/binding.hpp>
#include <tenon/providers/cuda/provider.hpp>

#include "providers/models.hpp"

namespace tenon::tests {

inline void ok(CUresult result) { REQUIRE(result == CUDA_SUCCESS); }

// How often the test driver's function has been called. Nothing on a real driver.
inline std::optional<int> calls_of(const char* function) {
  const auto count =
      reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_DEFAULT, "test_driver_calls"));
  return count == nullptr ? std::nullopt : std::optional{count(function)};
}

// Holds a stream up until it is opened. A wait for that stream shows as a gate that timed out.
class Gate {
 public:
  explicit Gate(CUstream stream) : stream_{stream} {
    ok(cuLaunchHostFunc(
        stream,
        [](void* self) {
          auto* gate = static_cast<Gate*>(self);
          gate->timed_out_ = !gate->open_.try_acquire_for(std::chrono::seconds{10});
        },
        this));
  }
  ~Gate() {
    open();
    cuStreamSynchronize(stream_);
    CHECK_FALSE(timed_out_);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  void open() { open_.release(); }

 private:
  CUstream stream_;
  std::counting_semaphore<> open_{0};
  bool timed_out_ = false;
};

class Application {
 public:
  explicit Application(int ordinal = 0) {
    ok(cuInit(0));
    ok(cuDeviceGet(&device_, ordinal));
    ok(cuDevicePrimaryCtxRetain(&context, device_));
    ok(cuCtxPushCurrent(context));
    copies_ = make_stream();
    stream = make_stream();
  }

  ~Application() {
    cuCtxSynchronize();
    for (const CUdeviceptr address : memory_) cuMemFreeAsync(address, copies_);
    for (CUevent event : events_) cuEventDestroy(event);
    for (CUstream one : streams_) cuStreamDestroy(one);
    cuCtxPopCurrent(&context);
    cuDevicePrimaryCtxRelease(device_);
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  CUstream make_stream() {
    ok(cuStreamCreate(&streams_.emplace_back(), CU_STREAM_NON_BLOCKING));
    return streams_.back();
  }

  CUevent record(CUstream on) {
    ok(cuEventCreate(&events_.emplace_back(), CU_EVENT_DISABLE_TIMING));
    ok(cuEventRecord(events_.back(), on));
    return events_.back();
  }

  // These two go through a stream that nothing holds up.
  cuda::DeviceTensor upload(const Tensor& values) {
    ok(cuMemAllocAsync(&memory_.emplace_back(), values.bytes(), copies_));
    ok(cuMemcpyHtoDAsync(memory_.back(), values.data(), values.bytes(), copies_));
    ok(cuStreamSynchronize(copies_));
    return {std::bit_cast<void*>(memory_.back()), values.type(), values.shape()};
  }

  Tensor download(const cuda::DeviceTensor& from) const {
    Tensor values{from.type, from.shape};
    ok(cuMemcpyDtoHAsync(values.mutable_data(), std::bit_cast<CUdeviceptr>(from.data),
                         values.bytes(), copies_));
    ok(cuStreamSynchronize(copies_));
    return values;
  }

  static void copy(CUstream on, const cuda::DeviceTensor& from, const cuda::DeviceTensor& to) {
    ok(cuMemcpyDtoDAsync(std::bit_cast<CUdeviceptr>(to.data), std::bit_cast<CUdeviceptr>(from.data),
                         from.bytes(), on));
  }

  SessionBuilder<Stock> builder() const {
    return stock().provider(cuda::provider({.stream = stream}));
  }

  CUcontext context = nullptr;
  CUstream stream = nullptr;

 private:
  CUdevice device_ = 0;
  CUstream copies_ = nullptr;
  std::vector<CUstream> streams_;
  std::vector<CUevent> events_;
  std::vector<CUdeviceptr> memory_;
};

}  // namespace tenon::tests
