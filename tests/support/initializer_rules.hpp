// The initializer rules, checked alike on a graph as built and on one saved and loaded again.
#pragma once

#include "support.hpp"

namespace tenon::tests {

using Journey = std::function<Graph(Graph)>;

// y = x * Neg(w), which could fold and pack w.
inline Graph graph_with_weight(Index ir_version, bool listed) {
  GraphBuilder graph;
  graph.ir_version(ir_version).input<float>("x", {1, 1}).initializer("w", floats({1, 1}, {2}));
  if (listed) graph.input<float>("w", {1, "columns"});
  graph.node("Neg", {"w"}, {"negated"})
      .node("MatMul", {"x", "negated"}, {"y"})
      .node("MatMul", {"x", "w"}, {"z"});
  return graph.output("y").output("z").build();
}

inline void check_constant(const Journey& journey, Index ir_version, bool listed,
                           const char* refusal) {
  INFO(text("IR ", ir_version, listed ? ", listed" : ""));
  const Graph graph = journey(graph_with_weight(ir_version, listed));
  CHECK(graph.constant_initializers().size() == 1);
  CHECK(graph.overridable_initializers().empty());
  CHECK(graph.listed_inputs().size() == (ir_version < 4 ? 2 : 1));
  const Session session = stock().build(graph);
  CHECK(session.inputs().size() == 1);
  CHECK(session.overridable_initializers().empty());
  CHECK(describe_type(session.constant_initializers().at(0)) == "float32[1, 1]");
  CHECK(operators_of(session) == "MatMul MatMul");
  CHECK(session.nodes()[1].variant.ends_with("packed"));
  const Tensor x = floats({1, 1}, {3});
  expect_close(session.run({{"x", x}})["y"], floats({1, 1}, {-6}));
  const std::string message = error_of([&] { session.run({{"x", x}, {"w", x}}); });
  CHECK_SAYS(message, "'w'");
  CHECK_SAYS(message, refusal);
}

inline void check_overridable(const Journey& journey) {
  const Graph graph = journey(graph_with_weight(4, true));
  CHECK(graph.constant_initializers().empty());
  CHECK(graph.required_inputs().size() == 1);
  CHECK(graph.listed_inputs().size() == 2);
  const Session session = stock().build(graph);
  CHECK(session.inputs().size() == 1);
  CHECK(describe_type(session.overridable_initializers().at(0)) == "float32[1, columns]");
  CHECK(operators_of(session) == "Neg MatMul MatMul");
  CHECK(!session.nodes()[2].variant.ends_with("packed"));
  const Tensor x = floats({1, 1}, {3});
  const Outputs fed = session.run({{"x", x}, {"w", floats({1, 2}, {5, 7})}});
  expect_close(fed["y"], floats({1, 2}, {-15, -21}));
  expect_close(fed["z"], floats({1, 2}, {15, 21}));
  expect_close(session.run({{"x", x}})["y"], floats({1, 1}, {-6}));
}

inline void check_initializer_rules(const Journey& journey) {
  check_constant(journey, 3, true, "raise the IR version to 4");
  check_constant(journey, 3, false, "raise the IR version to 4");
  check_constant(journey, 4, false, "list it among the graph's inputs");
  check_overridable(journey);
}

}  // namespace tenon::tests
