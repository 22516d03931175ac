#ifdef XNNPACK_PLUGIN
#include <filesystem>
#include <tenon/runtime/plugin.hpp>
#include <thread>

#include "providers/models.hpp"

namespace tenon::tests {
namespace {

SessionBuilder<Stock> on_xnnpack() {
  return SessionBuilder<Stock>{}.plugin(load_plugin(XNNPACK_PLUGIN)).provider("xnnpack");
}

Index count_threads() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

// It has no thread, and looks for any while XNNPACK is at work.
struct Watchful final : Executor {
  int concurrency() const override { return 3; }

  void run(int lanes, FunctionRef<void(int)> job) override {
    ++loops;
    most_lanes = std::max(most_lanes, lanes);
    most_threads = std::max(most_threads, count_threads());
    if (cancel != nullptr) *cancel = true;
    for (int lane = lanes; lane-- > 0;) job(lane);
  }

  int loops = 0;
  int most_lanes = 0;
  Index most_threads = 0;
  CancelFlag* cancel = nullptr;
};

TEST_CASE("XNNPACK starts no thread, and runs its loops on the session's") {
  const Tensor x = noise({8, 3, 9, 9});
  const Tensor expected = stock().threads(1).build(small_network()).run({{"x", x}})[0];
  const Index before = count_threads();
  const auto executor = std::make_shared<Watchful>();
  const Session session = on_xnnpack()
                              .executor(executor)
                              .set(options::disable_cpu_fallback, true)
                              .build(small_network());
  expect_close(session.run({{"x", x}})[0], expected, rounding);
  CHECK(executor->loops >= 2);
  CHECK(executor->most_lanes == 3);
  CHECK(executor->most_threads == before);
  CHECK(count_threads() == before);

  const Session pooled = on_xnnpack().threads(2).build(small_network());
  expect_close(pooled.run({{"x", x}})[0], expected, rounding);
  CHECK(count_threads() == before + 1);
}

TEST_CASE("a run in XNNPACK can be cancelled, and keeps to the memory limit") {
  const auto executor = std::make_shared<Watchful>();
  const Session session =
      on_xnnpack().executor(executor).set("memory.limit_bytes", "1M").build(small_network());
  const Tensor x = noise({8, 3, 9, 9});
  CancelFlag cancel = false;
  executor->cancel = &cancel;
  CHECK_THROWS_AS(session.run({{"x", x}}, {.cancel = &cancel}), Cancelled);
  CHECK(executor->loops == 1);
  expect_close(session.run({{"x", x}})[0], on_cpu(small_network(), x), rounding);
  CHECK_REFUSED(session.run({{"x", noise({400, 3, 9, 9})}}), "memory.limit_bytes");

  GraphBuilder wide;
  wide.input<float>("x", {1, 1, 64, 64}).initializer("w", noise({1, 1, 31, 31})).output("y");
  CHECK_REFUSED(on_xnnpack()
                    .set("memory.limit_bytes", "1M")
                    .build(wide.node("Conv", {"x", "w"}, {"y"}).build()),
                "memory.limit_bytes");
}

TEST_CASE("the CPU runs what XNNPACK would get wrong, such as a NaN") {
  Tensor x = noise({2, 3, 9, 9});
  x.mutable_view<float>()[5] = nan;
  expect_close(on_xnnpack().build(small_network()).run({{"x", x}})[0], on_cpu(small_network(), x),
               rounding);
  CHECK_REFUSED(
      on_xnnpack().set(options::disable_cpu_fallback, true).build(small_network()).run({{"x", x}}),
      "XNNPACK needs finite values");
}

TEST_CASE("threads share a session on XNNPACK, with changing shapes") {
  const Session session = on_xnnpack().threads(2).build(small_network());
  std::array<Tensor, 4> results;
  {
    std::vector<std::jthread> threads;
    for (Index i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        for (Index n = 12; n >= 0; --n)
          results[i] = session.run({{"x", noise({i + n, 3, 9, 9})}})[0];
      });
    }
  }
  for (Index i = 0; i < 4; ++i)
    expect_close(results[i], on_cpu(small_network(), noise({i, 3, 9, 9})), rounding);
}

}  // namespace
}  // namespace tenon::tests
#endif
