// A session in a server that runs for long: the memory that it keeps, and `fork`.
#ifdef __linux__
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <barrier>
#include <tenon/kernel/engine.hpp>
#include <thread>

#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

// It needs 4 KB in the arena for each element of x, and half of that for its output.
Graph widening() {
  GraphBuilder builder;
  builder.input<float>("x", {"n", 1})
      .initializer("w", noise({1, 1024}))
      .initializer("v", noise({1024, 512}));
  builder.node("MatMul", {"x", "w"}, {"wide"}).node("LogSoftmax", {"wide"}, {"shares"});
  return builder.node("MatMul", {"shares", "v"}, {"y"}).output("y").build();
}

constexpr long megabyte = 1 << 20;
const Shape large{4096, 1};
const Shape small{4, 1};

TEST_CASE("a session gives back the memory of a large run once runs stay small") {
  const Session session = stock().build(widening());
  const Tensor expected = session.run({{"x", noise(small)}})[0];
  const long before = live_bytes();
  session.run({{"x", noise(large)}});
  CHECK(live_bytes() > before + 15 * megabyte);
  for (int i = 0; i < 10; ++i) expect_close(session.run({{"x", noise(small)}})[0], expected);
  CHECK(live_bytes() < before + megabyte);
}

TEST_CASE("so does a binding, without allocating while its shapes are steady") {
  Binding binding = stock().build(widening()).bind();
  const long before = live_bytes();
  binding.set_input("x", noise(large)).run();
  binding.set_input("x", noise(small)).run();
  CHECK(allocations_in([&] {
          for (int i = 0; i < 20; ++i) binding.run();
        }) == 0);
  CHECK(live_bytes() < before + megabyte);
}

// Its plans note, as they end, whether their kernel still exists.
struct Witness {
  static inline std::vector<bool> kernel_existed;

  static constexpr auto schema =
      tenon::schema("Witness", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    using Plan = std::shared_ptr<void>;

    Plan plan(PlanContext& /*node*/) const {
      return {nullptr, [kernel = std::weak_ptr{token}](void*) {
                kernel_existed.push_back(!kernel.expired());
              }};
    }
    static void run(RunContext& /*context*/, const Plan& /*plan*/, In<float> x, Out<float> y) {
      y[0] = x[0];
    }

    std::shared_ptr<int> token = std::make_shared<int>();
  };
};

TEST_CASE("assigning to a binding ends its plans before their kernels") {
  GraphBuilder graph;
  graph.opset("test", 1).input<float>("x", {"n"}).node({"Witness", {"x"}, {"y"}, {}, "", "test"});
  Binding binding = SessionBuilder<Engine<Witness>>{}.build(graph.output("y").build()).bind();
  binding.set_input("x", floats({1}, {2})).run();
  binding = stock().build(widening()).bind();
  CHECK(Witness::kernel_existed == std::vector{true});
}

TEST_CASE("the large arena is kept while large runs keep coming") {
  Binding binding = stock().build(widening()).bind();
  const long before = live_bytes();
  for (int i = 0; i < 12; ++i) {
    binding.set_input("x", noise(i % 4 == 0 ? large : small)).run();
    CHECK(live_bytes() > before + 15 * megabyte);
  }
}

TEST_CASE("a branch that is no longer taken gives its memory back") {
  GraphBuilder wide;
  wide.initializer("w", noise({1, 1024})).node("MatMul", {"x", "w"}, {"a"}).output("a");
  GraphBuilder narrow;
  narrow.node("Abs", {"x"}, {"b"}).output("b");
  GraphBuilder graph;
  graph.input<float>("x", {"n", 1}).input<bool>("c", {}).output("y");
  graph.node("If", {"c"}, {"y"},
             {{"then_branch", wide.build_subgraph()}, {"else_branch", narrow.build_subgraph()}});
  const Session session = stock().build(graph.build());
  const long before = live_bytes();
  for (int round = 0; round < 2; ++round) {
    CHECK(session.run({{"x", noise(large)}, {"c", Tensor::scalar(true)}})[0].shape()[1] == 1024);
    CHECK(live_bytes() > before + 15 * megabyte);
    for (int i = 0; i < 10; ++i) session.run({{"x", noise(small)}, {"c", Tensor::scalar(false)}});
    CHECK(live_bytes() < before + megabyte);
  }
}

// Makes runs overlap, so that each has a workspace of its own.
struct Meeting : Tracer {
  void record(const TraceSpan& span) override {
    if (is_on && span.category == "run") all.arrive_and_wait();
  }

  std::barrier<> all{3};
  bool is_on = true;
};

TEST_CASE("the workspaces of a burst of large runs are given back too") {
  const auto meeting = std::make_shared<Meeting>();
  const Session session = stock().tracer(meeting).build(widening());
  const long before = live_bytes();
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads)
      thread = std::jthread{[&] { session.run({{"x", noise(large)}}); }};
  }
  meeting->is_on = false;
  CHECK(live_bytes() > before + 45 * megabyte);
  for (int i = 0; i < 20; ++i) session.run({{"x", noise(small)}});
  CHECK(live_bytes() < before + megabyte);
}

// ThreadSanitizer refuses new threads after a fork, and so does qemu.
#if defined(__linux__) && !defined(__SANITIZE_THREAD__) && !defined(__aarch64__)
TEST_CASE("a forked child can run and destroy a session, even one that is busy in the parent") {
  std::optional<Session> session = stock().threads(3).build(widening());
  const Tensor x = noise({64, 1});
  const std::vector<float> expected = session->run({{"x", x}})[0].to_vector<float>();
  const auto is_right = [&] { return session->run({{"x", x}})[0].to_vector<float>() == expected; };
  for (int round = 0; round < 30; ++round) {
    // The workers are asleep, spinning or at work.
    std::jthread other;
    if (round % 3 == 0) std::this_thread::sleep_for(std::chrono::milliseconds{2});
    if (round % 3 == 2) {
      other = std::jthread{[&](const std::stop_token& stop) {
        while (!stop.stop_requested()) is_right();
      }};
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      bool has_worked = true;
      for (int run = 0; run < round % 3; ++run) has_worked = has_worked && is_right();
      session.reset();
      _exit(has_worked ? 0 : 1);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
  }
  CHECK(is_right());
}
#endif

}  // namespace
}  // namespace tenon::tests
