// The application's side: a context, queues, buffers and a kernel of its own, in plain OpenCL.
#pragma once

#include <tenon/providers/opencl/binding.hpp>
#include <tenon/providers/opencl/chain.hpp>
#include <tenon/providers/opencl/device_choice.hpp>
#include <tenon/providers/opencl/provider.hpp>

#include "support.hpp"

namespace tenon::tests {

using opencl::detail::Handle;

class Application {
 public:
  // A GPU, if there is one.
  cl_device_id device = opencl::detail::pick_device(opencl::detail::all_devices(), "auto", "");
  Handle<cl_context> context{clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr)};
  Handle<cl_command_queue> queue = make_queue();

  Handle<cl_command_queue> make_queue(cl_command_queue_properties properties = 0) const {
    return made(clCreateCommandQueue(context.get(), device, properties, nullptr));
  }

  Handle<cl_event> make_gate() const { return made(clCreateUserEvent(context.get(), nullptr)); }

  Handle<cl_mem> upload(const Tensor& values, cl_mem_flags flags = CL_MEM_READ_WRITE) const {
    return made(clCreateBuffer(context.get(), flags | CL_MEM_COPY_HOST_PTR, values.bytes(),
                               const_cast<void*>(values.data()), nullptr));
  }

  // Through a queue that nothing holds up.
  Tensor download(const Handle<cl_mem>& buffer, const Shape& shape) const {
    Tensor values{type_of<float>, shape};
    REQUIRE(clEnqueueReadBuffer(make_queue().get(), buffer.get(), CL_TRUE, 0, values.bytes(),
                                values.mutable_data(), 0, nullptr, nullptr) == CL_SUCCESS);
    return values;
  }

  // Enqueues `x = 2 * x + 1`.
  Handle<cl_event> process(cl_command_queue on, const Handle<cl_mem>& x, std::size_t count,
                           cl_event after) {
    if (!kernel_) compile();
    cl_mem raw = x.get();
    cl_event done = nullptr;
    REQUIRE(clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), &raw) == CL_SUCCESS);
    REQUIRE(clEnqueueNDRangeKernel(on, kernel_.get(), 1, nullptr, &count, nullptr,
                                   after == nullptr ? 0 : 1, after == nullptr ? nullptr : &after,
                                   &done) == CL_SUCCESS);
    REQUIRE(clFlush(on) == CL_SUCCESS);
    return Handle{done};
  }

  SessionBuilder<Stock> builder() const {
    return stock().provider(opencl::provider({.queue = queue.get()}));
  }

 private:
  template <class Raw>
  static Handle<Raw> made(Raw raw) {
    REQUIRE(raw != nullptr);
    return Handle{raw};
  }

  void compile() {
    const char* source =
        "kernel void process(global float* x) { x[get_global_id(0)] = 2 * x[get_global_id(0)] + 1; "
        "}";
    const Handle program =
        made(clCreateProgramWithSource(context.get(), 1, &source, nullptr, nullptr));
    REQUIRE(clBuildProgram(program.get(), 1, &device, "", nullptr, nullptr) == CL_SUCCESS);
    kernel_ = made(clCreateKernel(program.get(), "process", nullptr));
  }

  Handle<cl_kernel> kernel_;
};

inline opencl::DeviceTensor floats_in(const Handle<cl_mem>& buffer, const Shape& shape,
                                      Index offset = 0) {
  return {buffer.get(), type_of<float>, shape, offset};
}

}  // namespace tenon::tests
