#include <thread>

#include "support.hpp"

namespace tenon::tests {
namespace {

RunOptions in_milliseconds(int count) {
  return {.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{count}};
}

// Applies the operator to the state and itself for "turns" turns, and may pile up the results.
Graph looping(const std::string& op_type, const Tensor& start, bool piles,
              const Attributes& attributes = {}) {
  GraphBuilder body;
  body.input<Index>("turn", {}).input<bool>("go", {}).input({"state", start.type()});
  body.node(op_type, {"state", "state"}, {"next"}, attributes).output("go").output("next");
  std::vector<std::string> outputs{"last"};
  if (piles) {
    body.output("next");
    outputs.emplace_back("all");
  }
  GraphBuilder graph;
  graph.input<Index>("turns", {}).initializer("start", start);
  graph.node("Loop", {"turns", "", "start"}, outputs, {{"body", body.build_subgraph()}});
  return graph.output(outputs.back()).build();
}

const std::vector<NamedTensor> for_ever{{"turns", Tensor::scalar(INT64_MAX)}};
const std::vector<NamedTensor> thrice{{"turns", Tensor::scalar<Index>(3)}};

TEST_CASE("an endless Loop stops at a deadline or on request, and the session goes on") {
  const Session session = stock().build(looping("Add", floats({}, {1}), false));
  CHECK_THROWS_WITH_AS(session.run(for_ever, in_milliseconds(20)), Contains{"deadline"}, Cancelled);
  CancelFlag cancel = false;
  const std::jthread canceller{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    cancel = true;
  }};
  CHECK_THROWS_WITH_AS(session.run(for_ever, {&cancel}), Contains{"cancelled"}, Cancelled);
  expect_close(session.run(thrice, in_milliseconds(600'000))[0], floats({}, {8}));
}

TEST_CASE("a parallel loop stops between its tasks") {
  GraphBuilder graph;
  graph.input<float>("x", {"n", "n"}).node("MatMul", {"x", "x"}, {"y"}).output("y");
  const Graph squaring = graph.build();
  const Tensor x = noise({3000, 3000});
  for (const int threads : {1, 2}) {
    const Session session = stock().threads(threads).build(squaring);
    CHECK_THROWS_AS(session.run({{"x", x}}, in_milliseconds(5)), Cancelled);
  }
}

TEST_CASE("a build can be stopped") {
  GraphBuilder graph;
  graph.initializer("w", noise({3})).node("Neg", {"w"}, {"y"}).output("y");
  CHECK_THROWS_AS(stock().build(graph.build(), in_milliseconds(0)), Cancelled);
}

TEST_CASE("whatever grows during a run meets the memory limit, and the session goes on") {
  const Tensor word = Tensor::of<std::string>({1}, {"word"});
  for (const Graph& graph :
       {looping("Add", noise({100}), true), looping("Concat", noise({1}), false, {{"axis", 0}}),
        looping("Concat", word, false, {{"axis", 0}}), looping("StringConcat", word, false)}) {
    const Session session = stock().set(options::memory_limit, Bytes{1 << 20}).build(graph);
    CHECK_REFUSED(session.run(for_ever), "memory.limit_bytes is 1048576");
    CHECK(session.run(thrice)[0].size() > 0);
  }
}

TEST_CASE("memory that is given back no longer counts") {
  const Session session =
      stock().set(options::memory_limit, Bytes{1 << 14}).build(looping("Max", noise({100}), false));
  expect_close(session.run({{"turns", Tensor::scalar<Index>(10'000)}})[0], noise({100}));
}

TEST_CASE("copies of a long string count toward the limit, on any thread") {
  GraphBuilder graph;
  graph.input<std::string>("x", {1}).initializer("shape", list({100'000}));
  graph.node("Expand", {"x", "shape"}, {"y"}).output("y");
  const Session session =
      stock().threads(2).set(options::memory_limit, Bytes{8 << 20}).build(graph.build());
  CHECK_REFUSED(session.run({{"x", Tensor::of<std::string>({1}, {std::string(1 << 20, 'a')})}}),
                "(Expand): out of memory");
  CHECK(session.run({{"x", Tensor::of<std::string>({1}, {"a"})}})[0].size() == 100'000);
}

TEST_CASE("by default, more than the machine has is refused") {
  GraphBuilder graph;
  graph.initializer("shape", list({Index{1} << 45}))
      .node("ConstantOfShape", {"shape"}, {"y"})
      .output("y");
  CHECK_REFUSED(stock().build(graph.build()), "but memory.limit_bytes is ");
}

TEST_CASE("folding stops at its total") {
  GraphBuilder graph;
  graph.initializer("shape", list({1002}));
  for (int i = 0; i < 3; ++i) {
    graph.node("ConstantOfShape", {"shape"}, {text("y", i)},
               {{"value", floats({1}, {static_cast<float>(i)})}});
    graph.output(text("y", i));
  }
  const Graph fills = graph.build();
  const auto basic = stock().set(options::optimize, Optimize::basic);
  CHECK(operators_of(basic.build(fills)).empty());
  CHECK(operators_of(SessionBuilder{basic}.set(options::fold_total, Bytes{4000}).build(fills)) ==
        "ConstantOfShape");
}

#ifdef __wasm32__
TEST_CASE("a size that a pointer cannot address is refused, whatever the limit") {
  constexpr Index wraps_to_little = (Index{1} << 32) + 64;
  CHECK_REFUSED(Buffer{wraps_to_little}, "cannot address");
  CHECK_REFUSED(check_memory(wraps_to_little, 1), "cannot address");
}
#endif

}  // namespace
}  // namespace tenon::tests
