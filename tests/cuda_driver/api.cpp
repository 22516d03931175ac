// The calls of the driver API that tenon and its tests make. One thread is inside them at a time.
#include <cuda.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>

#include "kept.hpp"
#include "kernels.hpp"
#include "memory.hpp"
#include "work.hpp"

using namespace test_driver;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)
struct CUctx_st {
  CUdevice device;
  int references = 0;
};
struct CUstream_st {
  CUcontext context;
  bool is_blocking;
  std::shared_ptr<Work> last{};
  bool is_capturing = false;
};
struct CUevent_st {
  std::shared_ptr<Work> work;
};
struct CUfunc_st {
  std::shared_ptr<Kernel> kernel;
};
struct CUmod_st {
  std::string source;
  std::map<std::string, CUfunc_st> functions{};
};
struct CUgraphNode_st {
  size_t position;
};
struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<Launch> launches;
};
struct CUgraphExec_st {
  std::vector<Launch> launches;
};

namespace {

// There are two GPUs: one with tensor cores for bf16, and an older one.
std::array contexts{CUctx_st{0}, CUctx_st{1}};
std::array legacy_streams{CUstream_st{contexts.data(), true}, CUstream_st{&contexts[1], true}};
std::set<CUstream> streams;
std::map<CUdeviceptr, CUcontext> owners;
std::map<std::string, int, std::less<>> calls;
std::recursive_mutex mutex;
thread_local std::vector<CUcontext> current;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

template <class Body>
CUresult anywhere(const char* name, const Body& body) {
  const std::lock_guard lock{mutex};
  ++calls[name];
  if constexpr (std::is_void_v<decltype(body())>) {
    body();
    return CUDA_SUCCESS;
  } else {
    return body();
  }
}

template <class Body>
CUresult in_context(const char* name, const Body& body) {
  if (current.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  const std::lock_guard lock{mutex};
  const bool is_unsafe =
      std::string_view{name}.ends_with("Query") || std::string_view{name}.ends_with("Synchronize");
  for (CUstream stream : streams) {
    if (stream->is_capturing && is_unsafe && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
      misuse("a call spoils the capture of a graph");
  }
  if (current.back()->references == 0) misuse("a context is used after its release");
  return anywhere(name, body);
}

CUstream_st& named(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY)
    return legacy_streams[current.back()->device];
  if (!streams.contains(stream)) misuse("a stream is used that does not exist");
  return *stream;
}

// The legacy stream and the blocking ones wait for each other.
void enqueue(CUstream handle, std::function<void()> action,
             const std::shared_ptr<Work>& also_after = {}) {
  CUstream_st& stream = named(handle);
  if (stream.context != current.back()) misuse("a stream is used in another context");
  Work work{std::move(action), {stream.last, also_after}};
  if (stream.is_blocking) work.after.push_back(named(nullptr).last);
  for (CUstream other : streams) {
    if (&stream == &named(nullptr) && other->is_blocking) work.after.push_back(other->last);
  }
  stream.last = std::make_shared<Work>(std::move(work));
}

// What may wait for the whole GPU does.
void finish_all() {
  for (CUstream stream : streams) finish(stream->last);
  finish(named(nullptr).last);
}

Launch launch_of(const CUDA_KERNEL_NODE_PARAMS& node) {
  if (node.gridDimY * node.gridDimZ * node.blockDimY * node.blockDimZ != 1 ||
      node.sharedMemBytes != 0 || node.extra != nullptr || node.ctx != nullptr)
    misuse("a launch is not of the one form that is supported");
  return {node.func->kernel, node.gridDimX, node.blockDimX, node.kernelParams};
}

}  // namespace

// How often a function has been called.
extern "C" int test_driver_calls(const char* name) {
  const std::lock_guard lock{mutex};
  return calls[name];
}

CUresult cuInit(unsigned /*flags*/) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return visible != nullptr && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** words) {
  return anywhere(__func__, [&] {
    *words = error == CUDA_ERROR_NO_DEVICE ? "no device" : "refused by the test driver";
  });
}

CUresult cuDriverGetVersion(int* version) {
  return anywhere(__func__, [&] { *version = 13000; });
}
CUresult cuDeviceGetCount(int* count) {
  return anywhere(__func__, [&] { *count = contexts.size(); });
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return anywhere(__func__, [&] { *device = ordinal; });
}
CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  return anywhere(__func__,
                  [&] { std::strncpy(name, "tenon's test driver, which is no GPU", size); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 8; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = device == 0 ? 9 : 7; break;
    // No such GPU exists, so the provider must ask NVRTC for PTX.
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = device == 0 ? 0 : 9; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return anywhere(__func__, [&] { ++(*context = &contexts.at(device))->references; });
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return anywhere(__func__, [&] { --contexts.at(device).references; });
}
CUresult cuCtxPushCurrent(CUcontext context) {
  return anywhere(__func__, [&] { current.push_back(context); });
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  return anywhere(__func__, [&] { *context = current.empty() ? nullptr : current.back(); });
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context(__func__, [&] { *device = current.back()->device; });
}
CUresult cuCtxSynchronize() { return in_context(__func__, finish_all); }

CUresult cuCtxPopCurrent(CUcontext* context) {
  return in_context(__func__, [&] {
    *context = current.back();
    current.pop_back();
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return in_context(__func__, [&] {
    streams.insert(*stream = new CUstream_st{current.back(), flags != CU_STREAM_NON_BLOCKING});
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return in_context(__func__, [&] {
    finish(named(stream).last);
    streams.erase(stream);
    delete stream;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return anywhere(__func__, [&] { *context = named(stream).context; });
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return in_context(__func__, [&] { enqueue(stream, {}, event->work); });
}
CUresult cuStreamSynchronize(CUstream stream) {
  return in_context(__func__, [&] { finish(named(stream).last); });
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return in_context(__func__, [&] { enqueue(stream, [=] { function(data); }); });
}
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return in_context(__func__, [&] { named(stream).is_capturing = true; });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return anywhere(__func__, [&] { std::swap(*mode, capture_mode); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  named(stream).is_capturing = false;
  return cuGraphCreate(graph, 0);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return in_context(__func__, [&] {
    *status = named(stream).is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                         : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return in_context(__func__, [&] { *event = new CUevent_st; });
}
CUresult cuEventDestroy(CUevent event) {
  return in_context(__func__, [&] { delete event; });
}
CUresult cuEventSynchronize(CUevent event) {
  return in_context(__func__, [&] { finish(event->work); });
}
CUresult cuEventQuery(CUevent event) {
  return in_context(__func__, [&] {
    return event->work == nullptr || event->work->is_done ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context(__func__, [&] {
    enqueue(stream, {});
    event->work = named(stream).last;
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream /*stream*/) {
  return in_context(__func__, [&] {
    owners[*address = allocate(size)] = current.back();
    return *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
  });
}

// At once if the stream is idle, so that a use by another stream's later work is noticed.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return in_context(__func__, [&] {
    const std::shared_ptr<Work>& last = named(stream).last;
    last == nullptr || last->is_done ? release(address)
                                     : enqueue(stream, [=] { release(address); });
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return in_context(__func__, [&] {
    const std::optional<Allocation> found = allocation_at(address);
    if (!found || owners[found->address] != current.back()) return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
      case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: *static_cast<CUdeviceptr*>(value) = address; break;
      case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *static_cast<CUdeviceptr*>(value) = found->address;
        break;
      case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *static_cast<size_t*>(value) = found->size; break;
      default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return in_context(__func__,
                    [&] { enqueue(stream, [=] { std::memcpy(reach(to, size), from, size); }); });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return in_context(__func__,
                    [&] { enqueue(stream, [=] { std::memcpy(to, reach(from, size), size); }); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return in_context(__func__, [&] {
    enqueue(stream, [=] { std::memcpy(reach(to, size), reach(from, size), size); });
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&] {
    const std::string source = static_cast<const char*>(image);
    if (!source.starts_with(binary_mark)) return CUDA_ERROR_INVALID_IMAGE;
    finish_all();
    *module = new CUmod_st{source};
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(__func__, [&] { delete module; });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(__func__, [&] {
    *function = &module->functions[name];
    if ((*function)->kernel == nullptr) (*function)->kernel = compile(module->source, name);
    return (*function)->kernel == nullptr ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction /*function*/) {
  *value = 256;
  return attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? CUDA_SUCCESS
                                                              : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* /*offset*/, size_t* size) {
  if (index >= function->kernel->parameter_sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  *size = function->kernel->parameter_sizes[index];
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return in_context(__func__, [&] {
    enqueue(stream, launch_of({function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                               shared_bytes, arguments, extra, nullptr, nullptr}));
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return in_context(__func__, [&] { *graph = new CUgraph_st; });
}
CUresult cuGraphDestroy(CUgraph graph) {
  return in_context(__func__, [&] { delete graph; });
}
CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return in_context(__func__, [&] { delete instance; });
}
CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph,
                                     unsigned long long /*flags*/) {
  return in_context(__func__, [&] { *instance = new CUgraphExec_st{graph->launches}; });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return in_context(__func__, [&] {
    if (graph->nodes.empty() ? count != 0 : count != 1 || *after != &graph->nodes.back())
      misuse("a graph is not a chain");
    graph->launches.push_back(launch_of(*parameters));
    *node = &graph->nodes.emplace_back(CUgraphNode_st{graph->nodes.size()});
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return in_context(__func__,
                    [&] { instance->launches.at(node->position) = launch_of(*parameters); });
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return in_context(__func__, [&] {
    for (const Launch& launch : instance->launches) enqueue(stream, launch);
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-identifier-naming)
