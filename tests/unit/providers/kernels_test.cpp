// The tiled and fused kernels in each of their forms, at awkward sizes. The reference is the CPU
// with its passes off, which shares no arithmetic with them.
#include "providers/models.hpp"
#include "under_test.hpp"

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
  for (const ProviderOptions& form : kernel_forms()) {
    CAPTURE(form.empty() ? "" : form.begin()->second);
    const Session session = stock()
                                .provider(under_test::kind().name, form)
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
                                             {5, 333, 70},
                                             {2, 8300, 3},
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
           {{1, 46, 5, 4}, {6, 23, 3, 3}, {{"group", 2}}},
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
  for (const Index length : {1, 31, 32, 65, 1100, 4100}) {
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
    GraphBuilder rms;
    compare(rms.opset("", 23)
                .initializer("scale", noise({length}, 1))
                .node("RMSNormalization", {"x", "scale"}, {"y"}),
            inputs);
  }
}

TEST_CASE("transposed convolutions, with constant weights and with fed ones") {
  for (const auto& [x, w, attributes] : std::vector<std::tuple<Shape, Shape, Attributes>>{
           {{2, 5, 4, 7}, {5, 3, 4, 4}, {{"strides", List{2, 2}}, {"pads", List{1, 1, 1, 1}}}},
           {{1, 6, 3, 5},
            {6, 2, 2, 3},
            {{"group", 3},
             {"strides", List{3, 2}},
             {"dilations", List{1, 2}},
             {"output_padding", List{2, 1}}}},
           {{1, 19, 9}, {19, 1, 5}, {{"strides", List{4}}, {"auto_pad", "SAME_UPPER"}}},
           {{1, 2, 2, 3, 2}, {2, 2, 2, 1, 3}, {{"strides", List{2, 1, 2}}}}}) {
    CAPTURE(text(x, w));
    GraphBuilder graph;
    graph.initializer("w", noise(w, 1))
        .initializer("b", noise({w[1] * read_attribute<Index>(attributes, "group", 1)}, 2));
    compare(graph.node("ConvTranspose", {"x", "w", "b"}, {"y"}, attributes), {{"x", noise(x)}});
    GraphBuilder fed;
    compare(fed.node("ConvTranspose", {"x", "w"}, {"y"}, attributes),
            {{"x", noise(x)}, {"w", noise(w, 1)}});
  }
}

TEST_CASE("Resize in each mode, up and down") {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const Tensor& scales :
         {floats({4}, {1, 1, 2, 3.5}), floats({4}, {1, 2, 0.6F, 1}), floats({4}, {1, 1, 1, 1})}) {
      GraphBuilder graph;
      compare(graph.initializer("scales", scales)
                  .node("Resize", {"x", "", "scales"}, {"y"}, {{"mode", mode}}),
              {{"x", noise({2, 3, 7, 5})}});
    }
  }
}

TEST_CASE("recurrent layers, in each direction and layout") {
  for (const Index gates : {3, 4}) {
    for (const auto& [direction, hidden, batch_first] : {std::tuple{"forward", 5, 1},
                                                         {"reverse", 33, 0},
                                                         {"bidirectional", 70, 0},
                                                         {"bidirectional", 3, 1}}) {
      const Index ways = direction[0] == 'b' ? 2 : 1;
      Attributes attributes{
          {"direction", direction}, {"hidden_size", hidden}, {"layout", batch_first}};
      if (gates == 3) attributes.emplace_back("linear_before_reset", 1);
      for (Index output = 0; output < gates - 1; ++output) {
        CAPTURE(text(gates, " gates, ", direction, ", output ", output));
        std::vector<std::string> outputs(output + 1);
        outputs[output] = "y";
        std::vector<std::string> inputs{"x", "w", "r", "b", "", "state", "state"};
        inputs.resize(output == 1 ? 3 : gates + 3);
        GraphBuilder graph;
        graph.initializer("w", noise({ways, gates * hidden, 6}, 1))
            .initializer("r", noise({ways, gates * hidden, hidden}, 2, -0.3, 0.3));
        graph.initializer("b", noise({ways, 2 * gates * hidden}, 3));
        graph.initializer(
            "state", noise(batch_first == 1 ? Shape{4, ways, hidden} : Shape{ways, 3, hidden}, 4));
        compare(graph.node(gates == 3 ? "GRU" : "LSTM", inputs, outputs, attributes),
                {{"x", noise({4, 3, 6})}});
      }
    }
  }
}

TEST_CASE("GatherND, with and without a batch") {
  for (const Index batch : {0, 1}) {
    GraphBuilder graph;
    graph.initializer("i", Tensor::of<Index>({2, 2, 2}, {1, -1, 0, 2, -2, 0, 1, 1}));
    compare(graph.node("GatherND", {"x", "i"}, {"y"}, {{"batch_dims", batch}}),
            {{"x", noise({2, 3, 4, 5})}});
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
