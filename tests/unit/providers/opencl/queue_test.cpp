// Inference among the application's own commands.
#include <thread>

#include "application.hpp"
#include "providers/models.hpp"

namespace tenon::tests {
namespace {

using opencl::detail::query;

const Shape image{2, 3, 9, 9};
const Shape scores{2, 10};

Tensor processed(const Tensor& x) {
  return tabulate(x.shape(), [&](const Position& position) { return 2 * at(x, position) + 1; });
}

bool is_complete(cl_event event) {
  return query<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) == CL_COMPLETE;
}

void finish(const Handle<cl_event>& event) { opencl::detail::wait_for(event.get()); }

// The application works on `own`. Even the session is built while that is held up, so any wait in
// the library would be for ever.
void run_behind_a_gate(Application& application, cl_command_queue own, cl_command_queue inference,
                       bool with_events) {
  const Tensor x = noise(image);
  const Tensor untouched = noise(scores, 1);
  const Handle input = application.upload(x);
  const Handle output = application.upload(untouched);
  const Handle gate = application.make_gate();
  const Handle before = application.process(own, input, image.count(), gate.get());

  opencl::Binding binding{application.builder().build(small_network())};
  binding.set_input("x", floats_in(input, image)).set_output("y", floats_in(output, scores));
  const opencl::Event run = binding.enqueue(
      {.queue = inference, .wait_for = std::vector<cl_event>(with_events ? 1 : 0, before.get())});
  const Handle after =
      application.process(own, output, scores.count(), with_events ? run.get() : nullptr);

  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  CHECK_FALSE(is_complete(run.get()));
  REQUIRE(clSetUserEventStatus(gate.get(), CL_COMPLETE) == CL_SUCCESS);
  finish(after);
  CHECK(is_complete(run.get()));
  expect_close(application.download(output, scores),
               processed(on_cpu(small_network(), processed(x))), rounding);
}

TEST_CASE("a run is enqueued between the caller's commands, while the queue is held up") {
  Application application;
  SUBCASE("one queue, which needs no events") {
    run_behind_a_gate(application, application.queue.get(), nullptr, false);
  }
  SUBCASE("the run on the session's queue, and the rest on another") {
    run_behind_a_gate(application, application.make_queue().get(), nullptr, true);
  }
  SUBCASE("the run on a queue that it names") {
    run_behind_a_gate(application, application.queue.get(), application.make_queue().get(), true);
  }
  SUBCASE("an out-of-order queue") {
    application.queue = application.make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    run_behind_a_gate(application, application.queue.get(), nullptr, true);
  }
}

TEST_CASE("runs of one binding keep their order across queues and shapes, and outlive it") {
  Application application;
  const Handle other = application.make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Handle gate = application.make_gate();
  std::vector<Handle<cl_mem>> outputs;
  opencl::Event last;
  {
    opencl::Binding binding{application.builder().build(small_network())};
    for (Index n = 1; n <= 4; ++n) {
      outputs.push_back(application.upload(noise({n, 10})));
      binding.set_input("x", floats_in(application.upload(noise({n, 3, 9, 9})), {n, 3, 9, 9}))
          .set_output("y", floats_in(outputs.back(), {n, 10}));
      last = binding.enqueue({.queue = n % 2 == 0 ? other.get() : nullptr,
                              .wait_for = std::vector<cl_event>(n == 1 ? 1 : 0, gate.get())});
    }
  }
  CHECK_FALSE(is_complete(last.get()));
  REQUIRE(clSetUserEventStatus(gate.get(), CL_COMPLETE) == CL_SUCCESS);
  opencl::detail::wait_for(last.get());
  for (Index n = 1; n <= 4; ++n) {
    expect_close(application.download(outputs[n - 1], {n, 10}),
                 on_cpu(small_network(), noise({n, 3, 9, 9})), rounding);
  }
}

TEST_CASE("the reference counts of the caller's objects end as they began") {
  Application application;
  const Handle other = application.make_queue();
  const Handle input = application.upload(noise(image));
  const Handle output = application.upload(noise(scores));
  const Handle gate = application.make_gate();
  REQUIRE(clSetUserEventStatus(gate.get(), CL_COMPLETE) == CL_SUCCESS);
  const auto counts = [&] {
    // A driver may keep the last command on each buffer and queue, and let go of others a little
    // later. So the last commands are always these.
    finish(application.process(other.get(), input, 1, nullptr));
    finish(application.process(application.queue.get(), output, 1, nullptr));
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    return std::array{
        query<cl_uint>(clGetContextInfo, application.context.get(), CL_CONTEXT_REFERENCE_COUNT),
        query<cl_uint>(clGetCommandQueueInfo, application.queue.get(), CL_QUEUE_REFERENCE_COUNT),
        query<cl_uint>(clGetCommandQueueInfo, other.get(), CL_QUEUE_REFERENCE_COUNT),
        query<cl_uint>(clGetMemObjectInfo, input.get(), CL_MEM_REFERENCE_COUNT),
        query<cl_uint>(clGetMemObjectInfo, output.get(), CL_MEM_REFERENCE_COUNT),
        query<cl_uint>(clGetEventInfo, gate.get(), CL_EVENT_REFERENCE_COUNT)};
  };
  const std::array before = counts();
  {
    const Session session = application.builder().build(small_network());
    opencl::Binding binding{session};
    binding.set_input("x", floats_in(input, image)).set_output("y", floats_in(output, scores));
    binding.run({.wait_for = {gate.get()}});
    binding.run({.queue = other.get()});
    session.run({{"x", noise(image)}});
    CHECK_REFUSED(binding.set_output("y", floats_in(output, {3, 10})), "at least 120 bytes");
    CHECK(counts() != before);
  }

  const std::array after = counts();
  for (std::size_t i = 0; i < before.size(); ++i) CHECK(after[i] == before[i]);
}

TEST_CASE("objects of another context are refused") {
  const Application application;
  const Application stranger;
  opencl::Binding binding{application.builder().build(small_network())};
  CHECK(binding.context() == application.context.get());
  CHECK(binding.queue() == application.queue.get());
  const Handle foreign = stranger.upload(noise(image));
  CHECK_REFUSED(binding.set_input("x", floats_in(foreign, image)),
                "input 'x': expected a buffer of the session's context");
  CHECK_REFUSED(binding.set_output("y", floats_in(foreign, scores)),
                "output 'y': expected a buffer of the session's context");
  binding.set_input("x", noise(image));
  CHECK_REFUSED(binding.enqueue({.queue = stranger.queue.get()}), "queue of the session's context");
  CHECK_REFUSED(binding.enqueue({.wait_for = {stranger.make_gate().get()}}),
                "event of the session's context");
  binding.run();
  expect_close(binding.download("y"), on_cpu(small_network(), noise(image)), rounding);
}

TEST_CASE("a queue implies its context and device, and a contradiction is refused") {
  const Application application;
  const Application stranger;
  const auto build = [](const opencl::Settings& settings) {
    return stock().provider(opencl::provider(settings)).build(small_network());
  };
  opencl::Settings settings{.device = application.device, .context = application.context.get()};
  CHECK(opencl::Binding{build(settings)}.context() == application.context.get());
  settings.queue = application.queue.get();
  CHECK(opencl::Binding{build(settings)}.queue() == application.queue.get());
  settings.queue = stranger.queue.get();
  CHECK_REFUSED(build(settings), "provider opencl: expected a queue of the given context");
  settings = {.queue = application.queue.get()};
  settings.config.set(opencl::options::device, "No Such Device");
  CHECK_REFUSED(build(settings), "asks for 'No Such Device', but the given queue has only");
  CHECK_REFUSED(opencl::Binding{stock().build(small_network())}, "has an OpenCL context");
}

TEST_CASE("buffers are checked, and may be shared at offsets or be write-only") {
  const Application application;
  opencl::Binding binding{application.builder().build(small_network())};
  CHECK_REFUSED(binding.enqueue(), "input 'x' (float32[n, 3, 9, 9]) is missing");
  const Tensor all = noise({image.count() + 21});
  const Handle shared = application.upload(all);
  CHECK_REFUSED(binding.set_input("x", floats_in(shared, {2, 3, 9})), "input 'x'");
  CHECK_REFUSED(binding.set_input("x", floats_in(shared, image, 2)), "multiple of 4 bytes");
  CHECK_REFUSED(binding.set_input("x", floats_in(shared, image, 88)),
                "expected a buffer of at least");
  CHECK_REFUSED(binding.set_input("x", floats_in({}, image)), "found null");
  CHECK_REFUSED(
      binding.set_output("y", floats_in(application.upload(all, CL_MEM_READ_ONLY), scores)),
      "CL_MEM_READ_ONLY");

  binding.set_input("x", floats_in(shared, image, 84))
      .set_output("y", floats_in(shared, scores, 8));
  CHECK_REFUSED(binding.enqueue(), "output 'y' overlaps input 'x'");
  CHECK_REFUSED(binding.set_output("y", floats_in(shared, {1, 10})).enqueue(), "has shape [2, 10]");
  const Tensor x = Tensor::adopt(type_of<float>, image, all.view<float>().data() + 21, nullptr);
  binding.set_output("y", floats_in(shared, scores, 4)).run();
  expect_close(binding.download("y"), on_cpu(small_network(), x), rounding);
  const Handle write_only = application.upload(noise(scores), CL_MEM_WRITE_ONLY);
  binding.set_output("y", floats_in(write_only, scores)).run();
  expect_close(application.download(write_only, scores), on_cpu(small_network(), x), rounding);
}

}  // namespace
}  // namespace tenon::tests
