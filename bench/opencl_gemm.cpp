// Times the OpenCL provider's MatMul against CLBlast's SGEMM, on one queue and the same buffers.
// Usage: bench_opencl_gemm [DEVICE [TILES]]
#include <tenon/providers/opencl/binding.hpp>
// The order matters: the header above chooses OpenCL's version.
#include <clblast.h>

#include <cstdio>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session_builder.hpp>
#include <tenon/stock.hpp>
#include <tenon/testing/compare.hpp>

#include "timing.hpp"

namespace {

using namespace tenon;
using opencl::detail::check;

auto upload(cl_context context, const Tensor& values) {
  return opencl::detail::create("allocate", clCreateBuffer, context, CL_MEM_COPY_HOST_PTR,
                                values.bytes(), const_cast<void*>(values.data()));
}

void compare(Index rows, Index depth, Index columns, const ProviderOptions& options) {
  const Tensor a = bench::noise({rows, depth});
  const Tensor b = bench::noise({depth, columns});
  Tensor y = bench::noise({rows, columns});
  GraphBuilder graph;
  graph.input({"a", a.type()}).initializer("b", b).node("MatMul", {"a", "b"}, {"y"}).output("y");
  opencl::Binding binding{SessionBuilder<Stock>{}.provider("opencl", options).build(graph.build())};
  cl_command_queue queue = binding.queue();
  const std::array buffers{upload(binding.context(), a), upload(binding.context(), b),
                           upload(binding.context(), y)};
  const auto peer = [&] {
    check(static_cast<cl_int>(clblast::Gemm(clblast::Layout::kRowMajor, clblast::Transpose::kNo,
                                            clblast::Transpose::kNo, rows, columns, depth, 1.0F,
                                            buffers[0].get(), 0, depth, buffers[1].get(), 0,
                                            columns, 0.0F, buffers[2].get(), 0, columns, &queue)),
          "run CLBlast");
    check(clFinish(queue), "finish");
  };
  peer();
  check(clEnqueueReadBuffer(queue, buffers[2].get(), CL_TRUE, 0, y.bytes(), y.mutable_data(), 0,
                            nullptr, nullptr),
        "read");
  binding.set_input("a", {buffers[0].get(), a.type(), a.shape()}).run();
  const double error = testing::relative_l2_error(binding.download("y"), y);
  if (!(error < 1e-5)) fail("the results differ by ", error);
  const auto times = bench::time_in_turns(peer, [&] { binding.run(); });
  std::printf("| %s | %.1f | %.2f | %.2f | %.2f |\n",
              text(rows, " × ", depth, " × ", columns).c_str(),
              2e-6 * static_cast<double>(rows * depth * columns) / times.subject_ms,
              times.subject_ms, times.baseline_ms, times.speed);
}

}  // namespace

int main(int argc, char** argv) try {
  const ProviderOptions options{{"device", argc > 1 ? argv[1] : "auto"},
                                {"tiles", argc > 2 ? argv[2] : "auto"}};
  std::puts("| Rows × depth × columns | GFLOP/s | tenon ms | CLBlast ms | Speed |");
  std::puts("|---|--:|--:|--:|--:|");
  compare(128, 384, 384, options);
  compare(128, 384, 1536, options);
  compare(3136, 64, 256, options);
  compare(49, 2048, 512, options);
  compare(1, 2048, 1000, options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
