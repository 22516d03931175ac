#include <random>
#include <tenon/kernel/engine.hpp>
#include <tenon/ops/activation/relu.hpp>
#include <tenon/ops/conv/conv.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Counter {
  static constexpr auto schema =
      tenon::schema("Counter", opsets(1, 1), domain("test"), output<Index>("count"), Trait::random);
  static constexpr auto shape = no_shapes;

  struct Kernel {
    mutable std::atomic<Index> count = 0;
    void run(RunContext& /*context*/, Out<Index> y) const { y[0] = ++count; }
  };
};

TEST_CASE("identities and dead nodes go, even ones that the engine lacks") {
  GraphBuilder graph;
  graph.input<float>("x", {2})
      .node("Identity", {"x"}, {"a"})
      .node("Identity", {"a"}, {"b"})
      .node("Relu", {"b"}, {"y"});
  const Graph model = graph.node("Unknown", {"y"}, {"unused"}).output("y").build();
  CHECK(operators_of(SessionBuilder<Engine<ops::Relu>>{}.build(model)) == "Relu");
  CHECK_REFUSED(stock().set(options::disable_passes, "remove_dead_nodes").build(model), "Unknown");
  CHECK_REFUSED(stock().set(options::disable_passes, "fuse_epilogues,fold_constant").build(model),
                "Did you mean 'fold_constants'?");
}

TEST_CASE("constants and fixed shapes fold") {
  GraphBuilder graph;
  graph.input<float>("x", {2, 3}).input<float>("free", {"n"}).initializer("two", list({2}));
  graph.node("Relu", {"x"}, {"r"})
      .node("Shape", {"r"}, {"dims"})
      .node("Mul", {"dims", "two"}, {"doubled"});
  const Graph model = graph.node("Shape", {"free"}, {"n"}).output("doubled").output("n").build();
  const std::vector<NamedTensor> inputs{{"x", noise({2, 3})}, {"free", noise({5})}};
  CHECK(optimized(model, inputs) == "Shape");
  CHECK(optimized(model, inputs, stock().set(options::disable_passes, "fold_constants")) ==
        "Relu Shape Mul Shape");
}

TEST_CASE("folding stops at its size cap, which counts only growth") {
  GraphBuilder graph;
  graph.initializer("size", list({1000}))
      .initializer("big", noise({1000}))
      .node("ConstantOfShape", {"size"}, {"a"})
      .node("Neg", {"big"}, {"b"});
  const Graph model = graph.output("a").output("b").build();
  CHECK(optimized(model, {}).empty());
  CHECK(optimized(model, {}, stock().set(options::fold_limit, Bytes{100})) == "ConstantOfShape");
}

TEST_CASE("a random operator is neither folded nor planned away") {
  GraphBuilder graph;
  graph.opset("test", 1)
      .node({.op_type = "Counter", .inputs = {}, .outputs = {"n"}, .domain = "test"})
      .output("n");
  const Session session = SessionBuilder<Engine<Counter>>{}.build(graph.build());
  expect_close(session.run({})[0], ints({}, {1}));
  expect_close(session.run({})[0], ints({}, {2}));
}

TEST_CASE("folding uses the session's options") {
  const Graph model = GraphBuilder{}
                          .initializer("x", floats({}, {-87}))
                          .node("Sigmoid", {"x"}, {"y"})
                          .output("y")
                          .build();
  const Session exact = stock().set(options::activations, Activations::exact).build(model);
  CHECK(exact.nodes().empty());
  CHECK(exact.run({})[0].to_vector<float>()[0] > 0);
  CHECK(stock().build(model).run({})[0].to_vector<float>()[0] == 0);
}

GraphBuilder conv_block() {
  GraphBuilder graph;
  graph.input<float>("x", {"n", 4, 5, 5})
      .initializer("w", noise({4, 4, 3, 3}))
      .initializer("six", floats({}, {0.6F}));
  graph.node("Conv", {"x", "w"}, {"c"}, {{"pads", {1, 1, 1, 1}}});
  return graph;
}

TEST_CASE("a convolution absorbs an addition and a clamp, and stays channels-last") {
  GraphBuilder graph = conv_block();
  graph.node("Relu", {"c"}, {"a"})
      .node("Conv", {"a", "w"}, {"b"}, {{"pads", {1, 1, 1, 1}}})
      .node("Add", {"a", "b"}, {"s"});
  const Graph model = graph.node("Clip", {"s", "", "six"}, {"k"})
                          .node("MaxPool", {"k"}, {"y"}, {{"kernel_shape", {2, 2}}})
                          .output("y")
                          .build();
  const std::vector<NamedTensor> inputs{{"x", noise({2, 4, 5, 5})}};
  CHECK(optimized(model, inputs) == "Transpose FusedConv FusedConv ChannelsLastMaxPool Transpose");
  CHECK(optimized(model, inputs, stock().set(options::optimize, Optimize::basic)) ==
        "Conv Relu Conv Add Clip MaxPool");
}

TEST_CASE("a fusion keeps an intermediate that is an output, and a limit that can be fed") {
  const std::vector<NamedTensor> inputs{{"x", noise({1, 4, 5, 5})}};
  CHECK_SAYS(
      optimized(conv_block().node("Relu", {"c"}, {"y"}).output("y").output("c").build(), inputs),
      "Relu");
  GraphBuilder fed = conv_block();
  fed.input<float>("six", {}).node("Clip", {"c", "", "six"}, {"y"}).output("y");
  CHECK_SAYS(optimized(fed.build(), {inputs[0], {"six", floats({}, {0.1F})}}), "Clip");
}

TEST_CASE("scales and shifts by channel go into a convolution's weights, which others may share") {
  GraphBuilder graph = conv_block();
  graph.initializer("row", noise({4}))
      .initializer("positive", noise({4}, 0, 0.5, 2))
      .initializer("channel", noise({4, 1, 1}));
  graph.node("BatchNormalization", {"c", "row", "row", "row", "positive"}, {"n"})
      .node("Add", {"channel", "n"}, {"s"});
  graph.node("ConvTranspose", {"s", "w", "row"}, {"t"})
      .node("Mul", {"t", "channel"}, {"m"})
      .node("Relu", {"m"}, {"r"});
  graph.node("BatchNormalization", {"r", "row", "row", "row", "positive"}, {"b"})
      .node("HardSwish", {"b"}, {"y"});
  CHECK(optimized(graph.output("y").build(), {{"x", noise({2, 4, 5, 5})}}) ==
        "Transpose FusedConv ChannelsLastConvTranspose Relu FusedConv Transpose");
}

TEST_CASE("equal nodes are computed once, unless both are outputs") {
  GraphBuilder graph;
  graph.input<float>("x", {"n"})
      .initializer("a", floats({}, {2}))
      .initializer("b", floats({}, {2}))
      .initializer("c", floats({}, {3}));
  graph.node("Mul", {"x", "a"}, {"p"})
      .node("Mul", {"x", "b"}, {"q"})
      .node("Mul", {"x", "c"}, {"r"})
      .node("Cast", {"q"}, {"same"}, {{"to", type_of<float>}});
  graph.node("Sum", {"p", "same", "r"}, {"y"}).node("Sum", {"p", "q", "r"}, {"z"});
  CHECK(optimized(graph.output("y").output("z").build(), {{"x", noise({3})}}) == "Mul Mul Sum Sum");
}

TEST_CASE("an engine without the fused kernel runs the plain nodes") {
  const Graph model = conv_block().node("Relu", {"c"}, {"y"}).output("y").build();
  CHECK(operators_of(SessionBuilder<Engine<ops::Conv, ops::FusedConv, ops::Relu>>{}.build(model)) ==
        "Conv Relu");
}

// Every value is [n, 4, 5, 5] or [n, 4, 1, 1], so any two can meet.
Graph random_graph(std::mt19937& generator) {
  GraphBuilder graph = conv_block();
  graph.initializer("point", noise({4, 4, 1, 1}))
      .initializer("depth", noise({4, 1, 3, 3}))
      .initializer("channel", noise({4, 1, 1}));
  graph.initializer("all", noise({4, 4, 5, 5}, 0, -0.1, 0.1)).initializer("flat", list({0, -1}));
  graph.initializer("row", noise({4})).initializer("positive", noise({4}, 0, 0.5, 2));
  graph.initializer("spatial", list({2, -1})).initializer("doubling", floats({4}, {1, 1, 2, 2}));
  graph.initializer("ones", list({1, 1}))
      .initializer("twos", list({2, 2}))
      .initializer("ends", list({99, 99}));
  std::vector<std::string> names{"x", "c"};
  graph.node("Conv", {"x", "all"}, {"small"});
  names.emplace_back("small");
  const auto pick = [&] {
    return names[generator() % 2 == 0 ? names.size() - 1 : generator() % names.size()];
  };
  const Attribute pads{"pads", {1, 1, 1, 1}};
  for (int i = 0; i < 12; ++i) {
    const std::string a = pick();
    const std::string y = text("v", i);
    switch (generator() % 19) {
      case 0: graph.node("Conv", {a, "point"}, {y}); break;
      case 1: graph.node("Conv", {a, "depth"}, {y}, {pads, {"group", 4}}); break;
      case 2: graph.node("Add", {a, "channel"}, {y}); break;
      case 3: graph.node("Relu", {a}, {y}); break;
      case 4: graph.node("Clip", {a, "", "six"}, {y}); break;
      case 5: graph.node("Tanh", {a}, {y}); break;
      case 6: graph.node("AveragePool", {a}, {y}, {pads, {"kernel_shape", {3, 3}}}); break;
      case 7: graph.node("Identity", {a}, {y}); break;
      case 8:
        graph.node("Shape", {a}, {y + "s"})
            .node("Reshape", {a, "flat"}, {y + "f"})
            .node("Neg", {y + "f"}, {y + "n"});
        graph.node("Reshape", {y + "n", y + "s"}, {y});
        break;
      case 9: graph.node("BatchNormalization", {a, "row", "row", "row", "positive"}, {y}); break;
      case 10: graph.node("Mul", {"channel", a}, {y}); break;
      case 11: graph.node("Sigmoid", {a}, {y + "s"}).node("Mul", {a, y + "s"}, {y}); break;
      case 12: graph.node("GlobalAveragePool", {a}, {y}); break;
      case 13: graph.node("ReduceMax", {a, "spatial"}, {y}); break;
      case 14:
        graph.node("Split", {a}, {y + "a", y + "b"}, {{"axis", 1}, {"num_outputs", 2}});
        graph.node("Concat", {y + "b", y + "a"}, {y}, {{"axis", -3}});
        break;
      case 15:
        graph.node("Resize", {a, "", "doubling"}, {y + "r"}, {{"mode", "linear"}});
        graph.node("Slice", {y + "r", "ones", "ends", "spatial", "twos"}, {y});
        break;
      case 16: graph.node("ConvTranspose", {a, "depth"}, {y}, {pads, {"group", 4}}); break;
      default: graph.node("Add", {a, pick()}, {y});
    }
    names.push_back(y);
  }
  return graph.output(names.back()).output(pick()).build();
}

TEST_CASE(
    "random graphs give the same outputs with passes, shared memory and parallel nodes as "
    "without") {
  std::mt19937 generator{3};
  const std::vector<NamedTensor> inputs{{"x", noise({2, 4, 5, 5})}};
  for (int trial = 0; trial < 150; ++trial) {
    INFO(trial);
    const Graph graph = random_graph(generator);
    optimized(graph, inputs, trial % 3 == 0 ? stock().threads(3).parallel() : stock());
    const auto plain = stock().set(options::optimize, Optimize::none);
    CHECK_NOTHROW(expect_close(plain.build(graph).run(inputs)[0],
                               plain.build(with_all_outputs(graph)).run(inputs)[0]));
  }
}

TEST_CASE("a fused Clip keeps its finite default limits") {
  GraphBuilder graph;
  graph.input<float>("x", {1, 1, 1})
      .initializer("w", floats({1, 1, 1}, {1}))
      .node("Conv", {"x", "w"}, {"c"})
      .node("Clip", {"c"}, {"y"});
  CHECK(optimized(graph.output("y").build(), {{"x", floats({1, 1, 1}, {inf})}}) ==
        "Transpose FusedConv Transpose");
}

}  // namespace
}  // namespace tenon::tests
