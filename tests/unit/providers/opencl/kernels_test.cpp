// The tiled and fused kernels in both their forms, at awkward sizes. The reference is the CPU with
// its passes off, which shares no arithmetic with them.
#include "providers/models.hpp"

namespace tenon::tests {
namespace {

using List = std::vector<Index>;

// Returns the operators that run.
std::string compare(GraphBuilder& builder, const std::vector<NamedTensor>& inputs) {
  for (const auto& [name, value] : inputs)
    builder.input<float>(name, {value.shape().begin(), value.shape().end()});
  const Graph graph = builder.output("y").build();
  const Tensor expected =
      stock().set(options::optimize, Optimize::none).build(graph).run(inputs)[0];
  std::string operators;
  for (const std::string tiles : {"local", "registers"}) {
    CAPTURE(tiles);
    const Session session = stock()
                                .provider("opencl", {{"tiles", tiles}})
                                .set(options::disable_cpu_fallback, true)
                                .build(graph);
    CHECK_NOTHROW(expect_close(session.run(inputs)[0], expected, {1e-4, 1e-4}));
    operators = operators_of(session);
  }
  return operators;
}

TEST_CASE("products, with tails on every side of a tile") {
  for (const auto& [rows, depth, columns] : {std::array<Index, 3>{1, 1, 1},
                                             {7, 17, 15},
                                             {49, 16, 129},
                                             {65, 35, 66},
                                             {3, 0, 5},
                                             {0, 4, 4}}) {
    CAPTURE(text(rows, "x", depth, "x", columns));
    GraphBuilder fed;
    compare(fed.node("MatMul", {"a", "b"}, {"y"}),
            {{"a", noise({2, 1, rows, depth})}, {"b", noise({3, depth, columns}, 1)}});
    GraphBuilder fused;
    fused.initializer("b", noise({depth, columns}, 1)).initializer("c", noise({columns}, 2));
    fused.node("MatMul", {"a", "b"}, {"p"}).node("Add", {"p", "c"}, {"q"});
    fused.node("Add", {"q", "z"}, {"r"}).node("Relu", {"r"}, {"y"});
    const std::string left =
        compare(fused, {{"a", noise({rows, depth})}, {"z", noise({rows, columns}, 3)}});
    if (depth > 1 && rows > 1) CHECK(left == "FusedMatMul");
  }
}

TEST_CASE("convolutions, with a residual and a clip fused in") {
  struct Case {
    Shape x;
    Shape w;
    Attributes attributes;
  };
  for (const Case& one : std::vector<Case>{
           {{2, 3, 19, 17}, {18, 3, 7, 7}, {{"strides", List{2, 2}}, {"pads", List{3, 3, 3, 3}}}},
           {{1, 21, 9, 8}, {67, 21, 1, 1}, {}},
           {{1, 21, 9, 8}, {5, 21, 1, 1}, {{"strides", List{2, 3}}}},
           {{2, 6, 9, 9}, {9, 2, 3, 2}, {{"group", 3}, {"dilations", List{2, 1}}}},
           {{2, 19, 7, 6}, {19, 1, 3, 3}, {{"group", 19}, {"pads", List{1, 0, 2, 1}}}},
           {{1, 4, 30}, {8, 1, 5}, {{"group", 4}, {"auto_pad", "SAME_LOWER"}}},
           {{1, 2, 4, 5, 6}, {3, 2, 2, 3, 2}, {{"pads", List{1, 0, 1, 0, 1, 0}}}}}) {
    CAPTURE(text(one.x, one.w));
    GraphBuilder graph;
    graph.initializer("w", noise(one.w, 1)).initializer("v", noise(one.w, 2));
    graph.initializer("b", noise({one.w[0]}, 3));
    graph.initializer("low", floats({}, {-0.5})).initializer("high", floats({}, {2}));
    graph.node("Conv", {"x", "v"}, {"p"}, one.attributes)
        .node("Conv", {"x", "w", "b"}, {"q"}, one.attributes)
        .node("Add", {"p", "q"}, {"r"})
        .node("Clip", {"r", "low", "high"}, {"y"});
    CHECK(compare(graph, {{"x", noise(one.x)}}) == "Transpose FusedConv FusedConv Transpose");
    GraphBuilder fed;
    compare(fed.node("Conv", {"x", "w"}, {"y"}, one.attributes),
            {{"x", noise(one.x)}, {"w", noise(one.w, 1)}});
  }
}

TEST_CASE("rows that are shorter and longer than a work-group") {
  for (const Index length : {1, 31, 32, 65, 1100}) {
    CAPTURE(length);
    const std::vector<NamedTensor> inputs{{"x", noise({3, length}, 0, -4, 4)}};
    for (const char* op_type : {"Softmax", "LogSoftmax"}) {
      GraphBuilder graph;
      compare(graph.node(op_type, {"x"}, {"y"}), inputs);
    }
    for (const char* op_type : {"ReduceMean", "ReduceMax"}) {
      GraphBuilder graph;
      compare(graph.initializer("axes", list({1})).node(op_type, {"x", "axes"}, {"y"}), inputs);
    }
    GraphBuilder graph;
    graph.initializer("scale", noise({length}, 1)).initializer("bias", noise({length}, 2));
    compare(graph.node("LayerNormalization", {"x", "scale", "bias"}, {"y"}), inputs);
  }
}

TEST_CASE("attention over heads that are views, with a mask") {
  for (const Index tokens : {1, 5, 70}) {
    CAPTURE(tokens);
    GraphBuilder graph;
    graph.initializer("root", floats({}, {3}));
    graph.node("Transpose", {"q"}, {"Q"}, {{"perm", List{0, 2, 1, 3}}})
        .node("Transpose", {"k"}, {"K"}, {{"perm", List{0, 2, 3, 1}}})
        .node("Transpose", {"v"}, {"V"}, {{"perm", List{0, 2, 1, 3}}})
        .node("MatMul", {"Q", "K"}, {"a"})
        .node("Div", {"a", "root"}, {"b"})
        .node("Add", {"b", "mask"}, {"c"})
        .node("Softmax", {"c"}, {"d"})
        .node("MatMul", {"d", "V"}, {"e"})
        .node("Transpose", {"e"}, {"y"}, {{"perm", List{0, 2, 1, 3}}});
    const Shape heads{2, tokens, 3, 9};
    CHECK_SAYS(compare(graph, {{"q", noise(heads)},
                               {"k", noise(heads, 1)},
                               {"v", noise(heads, 2)},
                               {"mask", noise({2, 1, 1, tokens}, 3, -9, 0)}}),
               "FusedAttention");
  }
}

}  // namespace
}  // namespace tenon::tests
