// Inference among the application's own work.
#include <thread>

#include "application.hpp"

namespace tenon::tests {
namespace {

const Shape image{2, 3, 9, 9};
const Shape scores{2, 10};

// The application works on `own`, which is held up from before the first run. The first run
// launches its kernels, the second builds a graph, and the third gives that other pointers.
void run_behind_a_gate(Application& application, const Session& session, CUstream own,
                       std::optional<CUstream> inference, bool with_events) {
  const std::array inputs{application.upload(noise(image, 8)), application.upload(noise(image, 9))};
  const cuda::DeviceTensor output = application.upload(noise(scores));
  std::vector<cuda::DeviceTensor> frames;
  std::vector<cuda::DeviceTensor> results;
  for (int i = 0; i < 3; ++i) {
    frames.push_back(application.upload(noise(image, i)));
    results.push_back(application.upload(noise(scores)));
  }
  cuda::Binding binding{session};
  const std::optional<int> reads = calls_of("cuMemcpyDtoHAsync_v2");
  Gate gate{own};
  cuda::Event run;
  for (int i = 0; i < 3; ++i) {
    Application::copy(own, frames[i], inputs[i / 2]);
    binding.set_input("x", inputs[i / 2]).set_output("y", output);
    run = binding.enqueue(
        {.stream = inference,
         .wait_for = std::vector<CUevent>(with_events ? 1 : 0, application.record(own))});
    if (with_events) ok(cuStreamWaitEvent(own, run.get(), 0));
    Application::copy(own, output, results[i]);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  CHECK(cuEventQuery(run.get()) == CUDA_ERROR_NOT_READY);
  CHECK(calls_of("cuMemcpyDtoHAsync_v2") == reads);
  gate.open();
  ok(cuStreamSynchronize(own));
  CHECK(cuEventQuery(run.get()) == CUDA_SUCCESS);
  for (int i = 0; i < 3; ++i)
    expect_close(application.download(results[i]), on_cpu(small_network(), noise(image, i)),
                 rounding);
}

TEST_CASE("a run is enqueued between the caller's work, while the stream is held up") {
  Application application;
  const Session session = application.builder().build(small_network(2));
  SUBCASE("one stream, which needs no events") {
    run_behind_a_gate(application, session, application.stream, {}, false);
  }
  SUBCASE("the run on the session's stream, and the rest on another") {
    run_behind_a_gate(application, session, application.make_stream(), {}, true);
  }
  SUBCASE("the run on a stream that it names") {
    run_behind_a_gate(application, session, application.stream, application.make_stream(), true);
  }
  SUBCASE("the default stream, named by null") {
    run_behind_a_gate(application, session, nullptr, nullptr, false);
  }
  SUBCASE("the default stream, and a session that was given none") {
    run_behind_a_gate(application, stock().provider("cuda").build(small_network(2)), nullptr, {},
                      false);
  }
}

TEST_CASE("a pointer to device memory is all that a run needs") {
  Application application;
  const cuda::DeviceTensor result = application.upload(noise(scores));
  void* frame = application.upload(noise(image)).data;
  void* output = result.data;
  CUstream stream = application.stream;
  cuda::Binding binding{
      SessionBuilder<Stock>{}.provider(cuda::provider({.stream = stream})).build(small_network())};
  binding.set_input("x", {frame, type_of<float>, {2, 3, 9, 9}})
      .set_output("y", {output, type_of<float>, {2, 10}})
      .enqueue();
  ok(cuStreamSynchronize(stream));
  expect_close(application.download(result), on_cpu(small_network(), noise(image)), rounding);
}

TEST_CASE("runs of one binding keep their order across streams and shapes, and outlive it") {
  Application application;
  const Session session = application.builder().build(small_network());
  session.run({{"x", noise(image)}});  // loading code may wait for the GPU
  CUstream other = application.make_stream();
  std::vector<cuda::DeviceTensor> outputs;
  cuda::Event last;
  Gate gate{application.stream};
  {
    cuda::Binding binding{session};
    for (Index n = 1; n <= 4; ++n) {
      outputs.push_back(application.upload(noise({n, 10})));
      binding.set_input("x", noise({n, 3, 9, 9})).set_output("y", outputs.back());
      last = binding.enqueue({.stream = n % 2 == 0 ? other : application.stream});
    }
  }
  CHECK(cuEventQuery(last.get()) == CUDA_ERROR_NOT_READY);
  gate.open();
  ok(cuEventSynchronize(last.get()));
  for (Index n = 1; n <= 4; ++n)
    expect_close(application.download(outputs[n - 1]), on_cpu(small_network(), noise({n, 3, 9, 9})),
                 rounding);
}

TEST_CASE("an output's memory outlives the work that reads it, when the next run needs more") {
  Application application;
  GraphBuilder graph;
  graph.input<float>("x", {"n"}).node("Concat", {"x", "x"}, {"y"}, {{"axis", 0}}).output("y");
  cuda::Binding binding{application.builder().build(graph.build())};
  binding.set_input("x", floats({1}, {7})).run();
  SUBCASE("the caller's work") {
    const cuda::DeviceTensor copy = application.upload(noise({2}));
    Application::copy(application.stream, binding.output("y"), copy);
    binding.set_input("x", noise({9})).run();
    expect_close(application.download(copy), floats({2}, {7, 7}));
  }
  SUBCASE("the next runs") {
    binding.set_input("x", binding.output("y"));
    for (int run = 0; run < 3; ++run) binding.run();
    expect_close(binding.download("y"), floats({4}, {7, 7, 7, 7}));
  }
}

TEST_CASE("a binding's memory goes with it, though its session stays" *
          doctest::skip(!calls_of(""))) {
  const Session session = stock().provider("cuda").build(small_network(2));
  const auto held = [] {
    return calls_of("cuMemAllocAsync").value_or(0) - calls_of("cuMemFreeAsync").value_or(0);
  };
  const int before = held();
  cuda::Binding{session}.set_input("x", noise(image)).run();
  CHECK(held() == before);
}

TEST_CASE("a plan is replayed as one graph, and only the nodes whose pointers move are updated" *
          doctest::skip(!calls_of(""))) {
  Application application;
  cuda::Binding binding{application.builder().build(small_network())};
  binding.set_input("x", application.upload(noise(image)));
  const auto calls_in_a_run = [&](const char* function) {
    const int before = calls_of(function).value_or(0);
    binding.run();
    return calls_of(function).value_or(0) - before;
  };
  CHECK(calls_in_a_run("cuLaunchKernel") > 3);
  CHECK(calls_in_a_run("cuGraphInstantiateWithFlags") == 1);
  CHECK(calls_in_a_run("cuGraphLaunch") == 1);
  for (const char* function : {"cuLaunchKernel", "cuGraphInstantiateWithFlags", "cuMemAllocAsync",
                               "cuGraphExecKernelNodeSetParams_v2"})
    CHECK(calls_in_a_run(function) == 0);
  binding.set_input("x", application.upload(noise(image, 1)));
  CHECK(calls_in_a_run("cuGraphExecKernelNodeSetParams_v2") == 1);
  expect_close(binding.download("y"), on_cpu(small_network(), noise(image, 1)), rounding);
}

TEST_CASE("a session gives back all that it took" * doctest::skip(!calls_of(""))) {
  const auto balances = [] {
    std::vector<int> all;
    for (const auto& [take, give] : {std::pair{"cuMemAllocAsync", "cuMemFreeAsync"},
                                     {"cuEventCreate", "cuEventDestroy_v2"},
                                     {"cuStreamCreate", "cuStreamDestroy_v2"},
                                     {"cuModuleLoadData", "cuModuleUnload"},
                                     {"cuGraphCreate", "cuGraphDestroy"},
                                     {"cuGraphInstantiateWithFlags", "cuGraphExecDestroy"},
                                     {"cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2"},
                                     {"cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2"}})
      all.push_back(calls_of(take).value_or(0) - calls_of(give).value_or(0));
    return all;
  };
  const std::vector<int> before = balances();
  {
    cuda::Binding binding{stock().provider("cuda").build(small_network())};
    for (Index n : {1, 1, 3, 3}) binding.set_input("x", noise({n, 3, 9, 9})).enqueue();
    CHECK(balances() != before);
  }
  CHECK(balances() == before);
}

TEST_CASE("pointers and streams are checked") {
  Application application;
  cuda::Binding binding{application.builder().build(small_network())};
  CHECK(binding.stream() == application.stream);
  Tensor on_host = noise(image);
  CHECK_REFUSED(binding.set_input("x", {on_host.mutable_data(), type_of<float>, image}),
                "input 'x': expected memory that the session's GPU can reach");
  CHECK_REFUSED(binding.set_input("x", {nullptr, type_of<float>, image}), "found null");
  auto* shared = static_cast<char*>(application.upload(noise({image.count() + 21})).data);
  CHECK_REFUSED(binding.set_input("x", {shared + 2, type_of<float>, image}), "multiple of 4 bytes");
  CHECK_REFUSED(binding.set_input("x", {shared, type_of<float>, {1 << 24, 3, 9, 9}}),
                "expected a buffer of at least");
  binding.set_input("x", {shared + 84, type_of<float>, image})
      .set_output("y", {shared + 8, type_of<float>, scores});
  CHECK_REFUSED(binding.enqueue(), "output 'y' overlaps input 'x'");
  binding.set_output("y", {shared + 4, type_of<float>, scores});
  CHECK_REFUSED(binding.enqueue({.wait_for = {nullptr}}), "found null");

  CUgraph captured = nullptr;
  CUstream other = application.make_stream();
  binding.enqueue();
  ok(cuStreamBeginCapture(application.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK_REFUSED(binding.enqueue(), "the stream is being captured");
  binding.run({.stream = other});
  ok(cuStreamEndCapture(application.stream, &captured));
  ok(cuGraphDestroy(captured));

  binding.run();
  expect_close(binding.download("y"),
               on_cpu(small_network(), application.download({shared + 84, type_of<float>, image})),
               rounding);
  CHECK_REFUSED(cuda::Binding{stock().build(small_network())}, "with the CUDA provider");
  CHECK_REFUSED(stock().provider("cuda", {{"device", "99"}}).build(small_network()),
                "asks for GPU 99");
}

TEST_CASE("a stream implies its GPU, and another's objects are refused" *
          doctest::skip(!calls_of(""))) {
  Application first;
  const cuda::DeviceTensor foreign = first.upload(noise(image));
  const Application second{1};
  cuda::Binding binding{second.builder().build(small_network())};
  CHECK_REFUSED(binding.set_input("x", foreign), "the session's GPU can reach");
  binding.set_input("x", noise(image));
  CHECK_REFUSED(binding.enqueue({.stream = first.stream}), "a stream of the session's context");
  binding.run();
  expect_close(binding.download("y"), on_cpu(small_network(), noise(image)), rounding);

  cuda::Settings settings{.stream = first.stream};
  settings.config.set(cuda::options::device, 1);
  CHECK_REFUSED(stock().provider(cuda::provider(settings)).build(small_network()),
                "the given stream is another's");
  CUcontext left_current = nullptr;
  ok(cuCtxGetCurrent(&left_current));
  CHECK(left_current == second.context);
}

}  // namespace
}  // namespace tenon::tests
