#include "initializer_rules.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

GraphBuilder with_x() {
  GraphBuilder graph;
  graph.input<float>("x", {2});
  return graph;
}

TEST_CASE("the initializer rules hold for a hand-built graph") {
  check_initializer_rules([](Graph graph) { return graph; });
  CHECK_REFUSED(with_x().initializer("x", noise({3})).build(),
                "'x' is declared as float32[2], but its initializer is float32[3]");
}

TEST_CASE("nodes may come in any order, however long the chain") {
  constexpr int length = 20'000;
  GraphBuilder graph;
  graph.input<Index>("v0", {}).initializer("one", ints({}, {1})).output(text("v", length));
  for (int i = length; i > 0; --i) graph.node("Add", {text("v", i - 1), "one"}, {text("v", i)});
  expect_close(stock().build(graph.build()).run({{"v0", ints({}, {0})}})[0], ints({}, {length}));
}

TEST_CASE("a malformed graph is refused by name") {
  CHECK_REFUSED(with_x().node("Add", {"x", "ghost"}, {"y"}).build(),
                "node #0 (Add): 'ghost' is not an input");
  CHECK_REFUSED(with_x().output("ghost").build(), "graph output: 'ghost'");
  CHECK_REFUSED(with_x().node("Neg", {"x"}, {"y"}).node("Abs", {"x"}, {"y"}).build(),
                "'y' is defined twice");
  CHECK_REFUSED(with_x().node("Add", {"x", "b"}, {"a"}).node("Neg", {"a"}, {"b"}).build(), "cycle");
  CHECK_REFUSED(
      stock().build(with_x().node("Neg", {"x"}, {"y"}).output({"y", type_of<double>}).build()),
      "'y' is declared as float64");
}

TEST_CASE("Constant nodes become initializers") {
  GraphBuilder graph;
  graph.node("Constant", {}, {"a"}, {{"value_ints", {1, 2}}})
      .node("Constant", {}, {"b"}, {{"value_string", "text"}});
  const Outputs outputs = stock().build(graph.output("a").output("b").build()).run({});
  expect_close(outputs["a"], list({1, 2}));
  expect_close(outputs["b"], Tensor::scalar<std::string>("text"));
  CHECK_REFUSED(GraphBuilder{}.node("Constant", {}, {"a"}, {{"value_int", 0.5F}}).build(),
                "'value_int' cannot hold a float");
}

TEST_CASE("a graph keeps nothing that its caller can change") {
  std::vector<float> values{1, 2};
  Tensor owned = floats({2}, values);
  const Graph graph = GraphBuilder{}
                          .initializer("w", view(values))
                          .initializer("v", owned)
                          .output("w")
                          .output("v")
                          .build();
  values[0] = owned.mutable_view<float>()[0] = 9;
  for (const NamedTensor& output : stock().build(graph).run({}))
    expect_close(output.tensor, floats({2}, {1, 2}));
}

TEST_CASE("all unsupported nodes are reported at once") {
  GraphBuilder graph = with_x();
  graph.node("First", {"x"}, {"a"})
      .node("Relu", {"a"}, {"b"})
      .node("Second", {"b"}, {"c"})
      .node("Not", {"x"}, {"d"});
  std::vector<std::string> nodes;
  try {
    stock().build(graph.output("c").output("d").build());
  } catch (const UnsupportedNodes& refusal) {
    for (const auto& entry : refusal.entries()) nodes.push_back(entry.node);
  }
  CHECK(nodes == std::vector<std::string>{"node #0 (First)", "node #2 (Second)", "node #3 (Not)"});
}

}  // namespace
}  // namespace tenon::tests
