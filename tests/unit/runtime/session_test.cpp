#include <mutex>
#include <set>

#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

class Recorder final : public Tracer {
 public:
  void record(const TraceSpan& span) override {
    const std::lock_guard lock{mutex_};
    spans.insert(text(span.category, " ", span.name, span.end < span.start ? " backwards" : ""));
  }

  std::multiset<std::string> spans;

 private:
  std::mutex mutex_;
};

// Flattens all but the last axis by way of shape arithmetic, as exporters do, and multiplies.
Graph flattening() {
  GraphBuilder graph;
  graph.input<float>("x", {"batch", "tokens", 64})
      .initializer("w", noise({64, 48}))
      .initializer("rest", list({-1}));
  graph.node("Shape", {"x"}, {"width"}, {{"start", -1}})
      .node("Concat", {"rest", "width"}, {"dims"}, {{"axis", 0}});
  graph.node("Reshape", {"x", "dims"}, {"rows"})
      .node({"MatMul", {"rows", "w"}, {"scores"}, {}, "product"});
  return graph.node("Tanh", {"scores"}, {"squashed"})
      .node("Softmax", {"squashed"}, {"y"})
      .output("y")
      .build();
}

Graph negation() {
  return GraphBuilder{}.input<float>("x", {"n"}).node("Neg", {"x"}, {"y"}).output("y").build();
}

TEST_CASE("a repeated run does not allocate, on any number of threads and among known shapes") {
  const Tensor small = noise({1, 3, 64});
  const Tensor large = noise({4, 200, 64});
  for (const auto& builder : {stock(), stock().threads(3), stock().threads(3).parallel()}) {
    Binding binding = builder.build(flattening()).bind();
    const auto run_both = [&] {
      binding.set_input("x", large).run();
      binding.set_input("x", small).run();
    };
    run_both();
    CHECK(allocations_in(run_both) == 0);
    CHECK(binding.output("y").shape() == Shape{3, 48});
  }
}

TEST_CASE("shape arithmetic and reshapes leave the run, and plans are kept up to a bound") {
  const auto recorder = std::make_shared<Recorder>();
  const Session session = stock().tracer(recorder).build(flattening());
  const auto run = [&](Index tokens) { session.run({{"x", noise({1, tokens, 64})}}); };
  for (const Index tokens : {1, 2, 1, 2}) run(tokens);
  CHECK(recorder->spans.count("plan plan") == 2);
  CHECK(recorder->spans.count("node product") == 4);
  CHECK(recorder->spans.count("node #0") + recorder->spans.count("node #1") +
            recorder->spans.count("node #2") ==
        0);
  CHECK(recorder->spans.count("pass normalize") == 1);
  CHECK(recorder->spans.count("run run") == 4);
  for (Index tokens = 3; tokens <= 40; ++tokens) run(tokens);
  run(1);
  CHECK(recorder->spans.count("plan plan") == 41);
}

TEST_CASE("buffers share the arena by lifetime") {
  GraphBuilder graph;
  graph.input<float>("v0", {32, 32}).output("v20");
  for (int i = 0; i < 20; ++i)
    graph.node(i % 2 == 0 ? "Transpose" : "Relu", {text("v", i)}, {text("v", i + 1)});
  CHECK(stock().build(graph.build()).arena_bytes() == 2 * 4096);
  CHECK(!stock().build(flattening()).arena_bytes());
}

TEST_CASE("shapes may depend on fed and on computed values") {
  GraphBuilder graph;
  graph.input<float>("x", {6})
      .input<Index>("dims", {2})
      .initializer("one", ints({}, {1}))
      .initializer("zero", ints({}, {0}));
  graph.node("Reshape", {"x", "dims"}, {"grid"})
      .node("NonZero", {"grid"}, {"found"})
      .node("Gather", {"found", "one"}, {"columns"});
  graph.node("ReduceSum", {"columns"}, {"total"}, {{"keepdims", 0}})
      .node("Range", {"zero", "total", "one"}, {"y"});
  const Session session =
      stock().build(graph.node("Neg", {"grid"}, {"z"}).output("y").output("z").build());
  const Tensor x = floats({6}, {0, 1, 0, 0, 0, 2});
  expect_close(session.run({{"x", x}, {"dims", list({2, 3})}})["y"], list({0, 1, 2}));
  const Outputs outputs = session.run({{"x", x}, {"dims", list({3, 2})}});
  expect_close(outputs["y"], list({0, 1}));
  expect_close(outputs["z"], floats({3, 2}, {0, -1, 0, 0, 0, -2}));
  CHECK_REFUSED(session.run({{"x", x}, {"dims", list({4, 2})}}),
                "node #0 (Reshape): cannot reshape");
  CHECK(
      session.run({{"x", floats({6}, std::vector(6, 0.0F))}, {"dims", list({3, 2})}})["y"].size() ==
      0);
}

TEST_CASE("a wrong feed is refused by name") {
  const Session session = stock().build(negation());
  CHECK_REFUSED(session.run({}), "input 'x' (float32[n]) is missing");
  CHECK_REFUSED(session.run({{"x", list({1})}}), "input 'x' must be float32[n], found int64[1]");
  CHECK_REFUSED(session.run({{"x", noise({1, 1})}}), "found float32[1, 1]");
  CHECK_REFUSED(session.run({{"X", noise({1})}}), "no input 'X'. Did you mean 'x'?");
  CHECK_REFUSED(session.run({{"x", noise({1})}, {"x", noise({1})}}), "given twice");
  session.run({{"x", noise({1})}});
  CHECK_REFUSED(session.run({}), "is missing");
}

TEST_CASE("a caller's buffers are used in place, and checked") {
  std::vector<float> x{1, 2};
  std::vector<float> y(2);
  Binding binding = stock().build(negation()).bind();
  CHECK_REFUSED(binding.output("y"), "needs a finished run");
  binding.set_input("x", view(x)).set_output("y", view(y)).run();
  x[0] = 5;
  binding.run();
  CHECK(y == std::vector<float>{-5, -2});
  CHECK_REFUSED(binding.set_input("x", noise({3})).run(),
                "'y' has shape [3], but its buffer has shape [2]");
  CHECK(y == std::vector<float>{-5, -2});
  CHECK_REFUSED(binding.set_input("x", view(y)).run(), "overlaps input 'x'");
  CHECK_REFUSED(binding.set_output("y", view(std::as_const(y))), "read-only");
}

TEST_CASE("outputs outlive their session and later runs") {
  Tensor kept;
  {
    Binding binding = stock().threads(2).build(negation()).bind();
    binding.set_input("x", floats({1}, {1})).run();
    kept = binding.output("y");
    binding.set_input("x", floats({1}, {2})).run();
  }
  expect_close(kept, floats({1}, {-1}));
}

TEST_CASE("an output may be an input, a constant, a view or a repeat, and is always a copy") {
  GraphBuilder graph;
  graph.input<float>("x", {2}).initializer("w", floats({1}, {7})).node("Flatten", {"x"}, {"y"});
  const Session session =
      stock().build(graph.output("x").output("w").output("y").output("y").build());
  std::vector<float> x{1, 2};
  const Outputs outputs = session.run({{"x", view(x)}});
  x[0] = 9;
  Tensor shared = outputs[1];
  shared.mutable_view<float>()[0] = 9;
  expect_close(outputs[0], floats({2}, {1, 2}));
  for (const int i : {2, 3}) expect_close(outputs[i], floats({2, 1}, {1, 2}));
  expect_close(session.run({{"x", view(x)}})[1], floats({1}, {7}));
}

TEST_CASE("a binding carries state from run to run without allocating") {
  GraphBuilder graph;
  graph.input<float>("total", {1})
      .input<float>("x", {1})
      .node("Add", {"total", "x"}, {"next"})
      .output("next");
  const Tensor start = floats({1}, {10});
  Binding binding = stock().build(graph.build()).bind();
  binding.carry("next", "total").set_input("total", start).set_input("x", floats({1}, {1}));
  binding.run();
  binding.run();
  CHECK(allocations_in([&] { binding.run(); }) == 0);
  expect_close(binding.output("next"), floats({1}, {13}));
  binding.set_input("total", start).run();
  expect_close(binding.output("next"), floats({1}, {11}));
}

TEST_CASE("threads share one session and get the single-threaded bits") {
  const Session alone = stock().build(flattening());
  const Session shared = stock().threads(3).build(flattening());
  std::atomic<int> differences = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (Index t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (Index i = 0; i < 10; ++i) {
        const Tensor x = noise({1 + t, 1 + 20 * i, 64});
        if (!error_of([&] {
               expect_close(shared.run({{"x", x}})[0], alone.run({{"x", x}})[0]);
             }).empty())
          ++differences;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(differences == 0);
}

TEST_CASE("sessions with different options coexist") {
  const Graph graph =
      GraphBuilder{}.input<float>("x", {}).node("Sigmoid", {"x"}, {"y"}).output("y").build();
  auto builder = stock();
  const Session fast = builder.build(graph);
  const Session exact = builder.set("math.activations", "exact").build(graph);
  CHECK(exact.run({{"x", floats({}, {-87})}})[0].to_vector<float>()[0] > 0);
  CHECK(fast.run({{"x", floats({}, {-87})}})[0].to_vector<float>()[0] == 0);
  CHECK(fast.nodes()[0].variant == text(fast.cpu().isa, " fast"));
}

TEST_CASE("the log hears of a request that is not met") {
  GraphBuilder graph;
  graph.input<double>("x", {1, 1}).node({"MatMul", {"x", "x"}, {"y"}, {}, "square"}).output("y");
  std::string warnings;
  const auto log = [&](LogLevel level, std::string_view line) {
    warnings += level == LogLevel::warning ? line : "";
  };
  stock().set(options::gemm_precision, Precision::bf16).log(log).build(graph.build());
  CHECK(warnings == "node 'square' (MatMul): gemm.precision=bf16: the inputs are not float32");
}

TEST_CASE("a run past the memory limit is refused, and the session goes on") {
  const Session session = stock().set(options::memory_limit, Bytes{1000}).build(negation());
  CHECK_REFUSED(session.run({{"x", noise({251})}}),
                "needs 1004 bytes, but memory.limit_bytes is 1000");
  CHECK(session.run({{"x", noise({250})}})[0].size() == 250);
}

TEST_CASE("a refused run does not advance carried state") {
  GraphBuilder graph;
  graph.input<float>("total", {"n"})
      .node("Add", {"total", "total"}, {"next"})
      .node("Neg", {"total"}, {"other"});
  Binding binding = stock().build(graph.output("next").output("other").build()).bind();
  binding.carry("next", "total")
      .set_input("total", floats({1}, {1}))
      .set_output("other", noise({2}));
  CHECK_REFUSED(binding.run(), "its buffer has shape [2]");
  binding.set_output("other", noise({1})).run();
  expect_close(binding.output("next"), floats({1}, {2}));
}

TEST_CASE("an output can be fed back as a tensor, but not as a view of its memory") {
  Binding binding = stock().build(negation()).bind();
  binding.set_input("x", floats({1}, {1})).run();
  binding.set_input("x", binding.output("y")).run();
  expect_close(binding.output("y"), floats({1}, {1}));
  CHECK_REFUSED(binding.set_input("x", binding.output("y").view<float>()).run(),
                "output 'y' overlaps input 'x'");
}

}  // namespace
}  // namespace tenon::tests
