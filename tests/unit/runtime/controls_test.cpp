#include <condition_variable>
#include <tenon/kernel/engine.hpp>
#include <tenon/ops/math/arithmetic.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// Runs the lanes backwards on the caller's thread, which the contract allows.
struct Backwards final : Executor {
  int concurrency() const override { return 4; }
  void run(int lanes, FunctionRef<void(int)> job) override {
    ++calls;
    while (lanes-- > 0) job(lanes);
  }
  int calls = 0;
};

// Gives every lane a new thread, so the caller does none of the work.
struct Elsewhere final : Executor {
  int concurrency() const override { return 2; }
  void run(int lanes, FunctionRef<void(int)> job) override {
    for (int lane = 0; lane < lanes; ++lane) std::thread{job, lane}.join();
  }
};

Graph squaring() {
  return GraphBuilder{}.input<float>("x", {"n"}).node("Mul", {"x", "x"}, {"y"}).output("y").build();
}

TEST_CASE("a caller's executor takes the place of the pool") {
  const auto executor = std::make_shared<Backwards>();
  const Tensor x = noise({100'000});
  const Session session = SessionBuilder<Stock>{}.executor(executor).build(squaring());
  expect_close(session.run({{"x", x}})[0], stock().build(squaring()).run({{"x", x}})[0]);
  CHECK(session.threads() == 4);
  CHECK(executor->calls == 1);
  stock().executor(executor).build(squaring()).run({{"x", x}});
  CHECK(executor->calls == 1);
}

TEST_CASE("denormals are flushed on every thread, and the caller's flags come back") {
  const Tensor x = floats({100'000}, std::vector(100'000, 1e-20F));
  const auto nonzeros = [&](SessionBuilder<Stock> builder, bool flush) {
    const std::vector<float> y = builder.set(options::flush_denormals, flush)
                                     .build(squaring())
                                     .run({{"x", x}})[0]
                                     .to_vector<float>();
    return std::count_if(y.begin(), y.end(),
                         [](float value) { return std::bit_cast<std::uint32_t>(value) != 0; });
  };
  for (const auto& builder :
       {stock(), stock().threads(3), stock().threads(2).executor(std::make_shared<Elsewhere>())}) {
#ifndef __wasm__  // which has no such mode
    CHECK(nonzeros(builder, true) == 0);
#endif
    CHECK(nonzeros(builder, false) == x.size());
  }
  CHECK_REFUSED(stock()
                    .set(options::flush_denormals, true)
                    .set(options::memory_limit, Bytes{1})
                    .build(squaring())
                    .run({{"x", x}}),
                "limit");
  const volatile float tiny = 1e-20F;
  CHECK(std::bit_cast<std::uint32_t>(tiny * tiny) != 0);
}

// Calls the test's function from inside a run.
struct Hook {
  static inline std::function<void(RunContext&)> action;

  static constexpr auto schema =
      tenon::schema("Hook", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& context, In<float> x, Out<float> y) {
      action(context);
      y[0] = x[0];
    }
  };
};

using Hooked = SessionBuilder<Engine<Hook, ops::Add>>;

Graph two_branches() {
  GraphBuilder graph;
  graph.opset("test", 1)
      .input<float>("x", {})
      .node({"Hook", {"x"}, {"a"}, {}, "left", "test"})
      .node({"Hook", {"x"}, {"b"}, {}, "right", "test"});
  return graph.node("Add", {"a", "b"}, {"y"}).output("y").build();
}

TEST_CASE("independent branches run at the same time") {
  std::mutex mutex;
  std::condition_variable changed;
  int arrived = 0;
  Hook::action = [&](RunContext&) {
    std::unique_lock lock{mutex};
    ++arrived;
    changed.notify_all();
    if (!changed.wait_for(lock, std::chrono::seconds{30}, [&] { return arrived == 2; }))
      fail("the other branch never came");
  };
  expect_close(
      Hooked{}.threads(2).parallel().build(two_branches()).run({{"x", floats({}, {2})}})[0],
      floats({}, {4}));
}

TEST_CASE("a run can be cancelled, a kernel's exception gains its node, and the binding goes on") {
  Binding binding = Hooked{}.threads(1).build(two_branches()).bind();
  binding.set_input("x", floats({}, {2}));
  CancelFlag cancel = false;
  int calls = 0;
  Hook::action = [&](RunContext&) {
    ++calls;
    cancel = true;
  };
  CHECK_THROWS_AS(binding.run({&cancel}), Cancelled);
  CHECK(calls == 1);
  Hook::action = [](RunContext&) { throw std::out_of_range{"oops"}; };
  CHECK_REFUSED(binding.run(), "node 'left' (test.Hook): oops");
  Hook::action = [](RunContext&) {};
  binding.run();
  expect_close(binding.output("y"), floats({}, {4}));
}

}  // namespace
}  // namespace tenon::tests
