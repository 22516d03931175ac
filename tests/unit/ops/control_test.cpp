#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

std::shared_ptr<const Graph> branch(const std::string& op_type,
                                    const std::vector<std::string>& inputs) {
  return GraphBuilder{}.node(op_type, inputs, {"result"}).output("result").build_subgraph();
}

Attributes branches(std::shared_ptr<const Graph> then_branch,
                    std::shared_ptr<const Graph> else_branch) {
  return {{"then_branch", std::move(then_branch)}, {"else_branch", std::move(else_branch)}};
}

TEST_CASE("branches read values from every enclosing graph, and may differ in shape") {
  GraphBuilder middle;
  middle.initializer("shadowed", floats({}, {100})).output("chosen");
  middle.node(
      "If", {"second"}, {"chosen"},
      branches(branch("Sum", {"x", "copy", "outer", "shadowed"}), branch("Neg", {"outer"})));
  GraphBuilder graph;
  graph.input<float>("x", {2}).input<bool>("first", {}).input<bool>("second", {});
  graph.initializer("outer", floats({}, {10})).initializer("shadowed", floats({}, {1000}));
  graph.node("If", {"first"}, {"picked"},
             branches(middle.build_subgraph(), branch("Identity", {"shadowed"})));
  graph.node("Mul", {"x", "x"}, {"square"})
      .node("Identity", {"square"}, {"copy"})
      .node("Abs", {"picked"}, {"y"})
      .output("y");
  const Graph model = graph.build();

  for (const Optimize level : {Optimize::all, Optimize::none}) {
    Binding binding = stock().set(options::optimize, level).build(model).bind();
    const auto run = [&](bool first, bool second) {
      binding.set_input("x", floats({2}, {2, 3}))
          .set_input("first", Tensor::scalar(first))
          .set_input("second", Tensor::scalar(second))
          .run();
      return binding.output("y").clone();
    };
    expect_close(run(false, true), floats({}, {1000}));
    expect_close(run(true, false), floats({}, {10}));
    expect_close(run(true, true), floats({2}, {116, 122}));
    CHECK(allocations_in([&] { binding.run(); }) == 0);
  }
}

Graph choice_between(const std::shared_ptr<const Graph>& then_branch,
                     const std::shared_ptr<const Graph>& else_branch) {
  GraphBuilder graph;
  graph.input<float>("x", {}).input<bool>("flag", {}).initializer("zero", list({0}));
  return graph.node("If", {"flag"}, {"y"}, branches(then_branch, else_branch)).output("y").build();
}

TEST_CASE("options reach the kernels of a subgraph") {
  const Graph model = choice_between(branch("Sigmoid", {"x"}), branch("Neg", {"x"}));
  const auto run = [&](Activations mode) {
    return stock()
        .set(options::activations, mode)
        .build(model)
        .run({{"x", floats({}, {-87})}, {"flag", Tensor::scalar(true)}})[0]
        .to_vector<float>()[0];
  };
  CHECK(run(Activations::exact) > 0);
  CHECK(run(Activations::fast) == 0);
}

TEST_CASE("a fault in a branch names the way to it, and only if the branch runs") {
  CHECK_REFUSED(stock().build(choice_between(branch("Neg", {"x"}), branch("Frobnicate", {"x"}))),
                "node #0 (If), in 'else_branch', node #0 (Frobnicate)");
  const Session session =
      stock().build(choice_between(branch("Neg", {"zero"}), branch("Div", {"zero", "zero"})));
  const auto run = [&](bool flag) {
    return session.run({{"x", floats({}, {1})}, {"flag", Tensor::scalar(flag)}})[0];
  };
  CHECK_REFUSED(run(false),
                "node #0 (If): in 'else_branch': node #0 (Div): integer division by zero");
  expect_close(run(true), list({0}));
}

TEST_CASE("the nodes of subgraphs are listed with their variants") {
  const Session session =
      stock().build(choice_between(branch("Sigmoid", {"x"}), branch("Neg", {"x"})));
  CHECK(operators_of(session) == "If Sigmoid Neg");
  CHECK(session.nodes()[1].name == "#0/then_branch/#0");
  CHECK_SAYS(session.nodes()[1].variant, "fast");
}

TEST_CASE("a Loop builds a sequence with work that grows as its length does") {
  GraphBuilder body;
  body.input<Index>("turn", {}).input<bool>("go", {}).input({"items"});
  body.node("SequenceInsert", {"items", "turn"}, {"more"}).output("go").output("more");
  GraphBuilder graph;
  graph.input<Index>("count", {}).node("SequenceEmpty", {}, {"none"}, {{"dtype", 7}});
  graph.node("Loop", {"count", "", "none"}, {"all"}, {{"body", body.build_subgraph()}});
  graph.node("ConcatFromSequence", {"all"}, {"y"}, {{"axis", 0}, {"new_axis", 1}});
  const Session session = stock().build(graph.output("y").build());
  const auto allocations_for = [&](Index count) {
    Tensor y;
    const long made = allocations_in([&] { y = session.run({{"count", ints({}, {count})}})[0]; });
    expect_close(y, tabulate(
                        {count}, [](const Position& p) { return p[0]; }, type_of<Index>));
    return made;
  };
  CHECK(allocations_for(4000) < 5 * allocations_for(1000));
}

}  // namespace
}  // namespace tenon::tests
