// What the operators' shape rules say of free dimensions must be true in every run.
#include <map>
#include <random>
#include <tenon/graph/editor.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

TEST_CASE("arithmetic on the fixed dimensions of a free shape folds at load") {
  GraphBuilder graph;
  graph.input<float>("x", {"batch", "length", 12})
      .initializer("last", list({-1}))
      .initializer("split", list({0, 0, 3, -1}));
  graph.node("Reshape", {"x", "split"}, {"heads"})
      .node("Shape", {"heads"}, {"dims"})
      .node("Gather", {"dims", "last"}, {"width"});
  graph.node("Cast", {"width"}, {"divisor"}, {{"to", 1}})
      .node("Div", {"heads", "divisor"}, {"y"})
      .output("y");
  CHECK(optimized(graph.build(), {{"x", noise({2, 5, 12})}}) == "Reshape Div");
}

// Adds a node that makes "v<n>" from earlier values. It need not be valid.
void add_random_node(GraphBuilder& graph, std::mt19937& random, int n) {
  const auto pick = [&](Index low, Index high) {
    return low + static_cast<Index>(random() % (high - low + 1));
  };
  const auto earlier = [&] { return text("v", pick(std::max(n - 3, 0), n - 1)); };
  int helpers = 0;
  const auto fresh = [&] { return text("h", n, "_", helpers++); };
  const auto constant = [&](const std::vector<Index>& values) {
    std::string name = fresh();
    graph.initializer(name, list(values));
    return name;
  };
  const auto computed = [&](const char* op_type, const std::vector<std::string>& inputs,
                            const Attributes& attributes = {}) {
    std::string name = fresh();
    graph.node(op_type, inputs, {name}, attributes);
    return name;
  };
  const auto dims = [&] {
    std::vector<std::string> parts(pick(1, 3));
    for (std::string& part : parts)
      part = pick(0, 1) == 0
                 ? constant({pick(-1, 2)})
                 : computed("Gather", {computed("Shape", {earlier()}), constant({pick(-2, 1)})});
    return computed("Concat", parts, {{"axis", 0}});
  };
  const std::vector<std::string> y{text("v", n)};
  const std::string x = earlier();
  const Index axis = pick(-2, 1);
  switch (pick(0, 13)) {
    case 0: graph.node("Add", {x, earlier()}, y); break;
    case 1: graph.node("Concat", {x, earlier()}, y, {{"axis", axis}}); break;
    case 2: graph.node("Expand", {x, dims()}, y); break;
    case 3: graph.node("Flatten", {x}, y, {{"axis", axis}}); break;
    case 4: graph.node("MatMul", {x, earlier()}, y); break;
    case 5: graph.node("ReduceSum", {x, constant({axis})}, y, {{"keepdims", pick(0, 1)}}); break;
    case 6:
      graph.node(
          "Slice",
          {x, constant({pick(-1, 1)}), pick(0, 1) == 0 ? constant({2}) : dims(), constant({axis})},
          y);
      break;
    case 7: graph.node("Split", {x}, {y[0], fresh()}, {{"axis", axis}, {"num_outputs", 2}}); break;
    case 8: graph.node("Squeeze", {x, pick(0, 1) == 0 ? constant({axis}) : ""}, y); break;
    case 9: graph.node("Unsqueeze", {x, constant({axis})}, y); break;
    case 10: graph.node("Transpose", {x}, y); break;
    case 11: graph.node("ConstantOfShape", {dims()}, y); break;
    default: graph.node("Reshape", {x, dims()}, y, {{"allowzero", pick(0, 1)}});
  }
}

TEST_CASE("inferred dimensions and symbols hold in every run, with ones and zeros too") {
  int runs = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    GraphBuilder builder;
    builder.input<float>("v0", {"a", "b", 2}).input<float>("v1", {"c", 2});
    for (int n = 2; n < 5; ++n) {
      add_random_node(builder, random, n);
      builder.output(text("v", n));
    }
    const Graph graph = builder.build();
    std::map<std::string, Shape> inferred;
    const auto record = [&](GraphEditor& editor) {
      for (const std::vector<ValueId>* ids : {&graph.inputs, &graph.outputs}) {
        for (const ValueId id : *ids) {
          if (const std::optional<Shape> shape = editor.shape(id))
            inferred[graph.values[id].name] = *shape;
        }
      }
    };
    std::optional<Session> on;
    std::optional<Session> off;
    if (code_of([&] { off = stock().set(options::optimize, Optimize::none).build(graph); }))
      continue;
    const bool is_built =
        !code_of([&] { on = stock().pass("record", Phase::lowered, record).build(graph); });
    for (int attempt = 0; attempt < 8; ++attempt) {
      const auto size = [&] { return static_cast<Index>(random() % 4); };
      const std::vector<NamedTensor> inputs{{"v0", noise({size(), size(), 2})},
                                            {"v1", noise({size(), 2})}};
      std::optional<Outputs> expected;
      if (code_of([&] { expected = off->run(inputs); })) continue;
      REQUIRE(is_built);
      ++runs;
      const Outputs found = on->run(inputs);
      std::map<std::string, Shape> actual{{"v0", inputs[0].tensor.shape()},
                                          {"v1", inputs[1].tensor.shape()}};
      for (Index i = 0; i < found.size(); ++i) {
        CHECK_NOTHROW(expect_close(found[i], (*expected)[i], {1e-5, 1e-5}));
        actual[text("v", i + 2)] = (*expected)[i].shape();
      }
      std::map<Index, Index> sizes;
      for (const auto& [name, shape] : inferred) {
        REQUIRE(shape.rank() == actual[name].rank());
        for (Index axis = 0; axis < shape.rank(); ++axis) {
          const Index real = actual[name][axis];
          CHECK(real == (is_symbol(shape[axis]) ? sizes.emplace(shape[axis], real).first->second
                                                : shape[axis]));
        }
      }
    }
  }
  CHECK(runs > 1500);
}

}  // namespace
}  // namespace tenon::tests
