// Many threads at once. The `threads` preset runs these under ThreadSanitizer.
#include <ctime>
#include <thread>

#include "allocations.hpp"
#include "busy_graph.hpp"

namespace tenon::tests {
namespace {

constexpr int callers = 8;

void on_each_thread(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(callers);
  for (int caller = 0; caller < callers; ++caller) threads.emplace_back(work, caller);
}

// There are more shapes than a segment keeps plans for, and one large enough to use the pool.
struct Samples {
  Samples() {
    const Session alone = stock().build(busy_graph());
    for (int i = 0; i < 40; ++i) {
      inputs.push_back(noise({1 + i % 3, 2, 4, i == 0 ? 900 : 1 + i / 3}, i));
      outputs.push_back(alone.run({{"x", inputs.back()}}));
    }
  }

  bool agrees(const Session& session, std::size_t number) const {
    number %= inputs.size();
    return have_same_bits(session.run({{"x", inputs[number]}}), outputs[number]);
  }

  std::vector<Tensor> inputs;
  std::vector<Outputs> outputs;
};

TEST_CASE("threads that share a session get one thread's results, in bounded memory") {
  constexpr int rounds = 10;
  constexpr int runs = 100'000 / rounds / callers;
  const Samples samples;
  const Session session =
      stock().threads(2).parallel().set(options::spin_us, 0).build(busy_graph());
  // No more is kept than a workspace for each caller, and the plans.
  const long idle = live_bytes();
  for (std::size_t i = 0; i < samples.inputs.size(); ++i) REQUIRE(samples.agrees(session, i));
  const long for_one_caller = live_bytes() - idle;
  std::atomic<int> wrong = 0;
  std::vector<Index> kept(rounds);
  for (Index& bytes : kept) {
    on_each_thread([&](int caller) {
      for (int run = 0; run < runs; ++run)
        wrong += samples.agrees(session, run * (2 * caller + 1) / 3) ? 0 : 1;
    });
    bytes = live_bytes() - idle;
    CHECK(bytes <= callers * for_one_caller);
  }
  CHECK(wrong == 0);
  INFO(text("bytes kept after each round: ", std::span<const Index>{kept}));

#if defined(__linux__) || defined(__APPLE__)  // elsewhere, `std::clock` is the time on the wall
  std::this_thread::sleep_for(std::chrono::milliseconds{50});
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);
#endif
}

TEST_CASE("sessions are made, used and destroyed on many threads at once") {
  const Samples samples;
  const Graph shared = busy_graph();
  std::atomic<int> wrong = 0;
  on_each_thread([&](int caller) {
    for (int turn = 0; turn < 10; ++turn)
      wrong += samples.agrees(stock().threads(1 + caller % 3).build(shared), turn) ? 0 : 1;
  });
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace tenon::tests
