#include <cmath>
#include <tenon/kernel/engine.hpp>
#include <tenon/ops/math/arithmetic.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Gated {
  static constexpr auto schema =
      tenon::schema("Gated", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"),
                    attribute<float>("alpha"));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses =
      patterns(schema, "Mul(X, Sigmoid(X))", "Mul(X, Sigmoid(Mul(X, alpha)))");
  static bool accepts(const KernelInfo& info) { return info.attribute("alpha", 1.0F) > 0; }

  struct Kernel {
    explicit Kernel(const KernelInfo& info) : alpha{info.attribute("alpha", 1.0F)} {}
    void run(RunContext& /*context*/, In<float> x, Out<float> y) const {
      for (Index i = 0; i < x.size(); ++i) y[i] = x[i] / (1 + std::exp(-alpha * x[i]));
    }
    float alpha;
  };
};

struct HalfLeaky {
  static constexpr auto schema =
      tenon::schema("HalfLeaky", opsets(1, 1), domain("test"), input<float>("X"),
                    output<float>("Y"), attribute<float>("alpha"));
  static constexpr auto shape = same_shape_as_input;
  static constexpr auto fuses =
      patterns(schema, "Div(LeakyRelu<alpha>(X), 2)", "Mul(LeakyRelu<alpha=0.01>(X), 0.5)");

  struct Kernel {
    explicit Kernel(const KernelInfo& info) : alpha{info.attribute("alpha", 0.01F)} {}
    void run(RunContext& /*context*/, In<float> x, Out<float> y) const {
      for (Index i = 0; i < x.size(); ++i) y[i] = (x[i] < 0 ? alpha * x[i] : x[i]) / 2;
    }
    float alpha;
  };
};

// Whatever the alpha and the scale are, these do not change the sign.
struct SignOfLeaky : HalfLeaky {
  static constexpr auto schema = tenon::schema("SignOfLeaky", opsets(1, 1), domain("test"),
                                               input<float>("X"), output<float>("Y"));
  static constexpr auto fuses = patterns(schema, "Sign(Mul(Elu<alpha=_>(X), Exp(_)))");

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> x, Out<float> y) {
      for (Index i = 0; i < x.size(); ++i) y[i] = x[i] > 0 ? 1 : -1;
    }
  };
};

struct StockWithFusions {
  static KernelTable table() {
    KernelTable kernels = Stock::table();
    kernels.add(Engine<Gated, HalfLeaky, SignOfLeaky>::table().entries());
    return kernels;
  }
};

// Checks that fusing changes no output, and returns the operators that it leaves.
std::string fused(GraphBuilder& builder, const Tensor& x = noise({2, 3}, 0, -3, 3)) {
  const Graph graph = builder.output("y").build();
  const Session on = SessionBuilder<StockWithFusions>{}.threads(1).build(graph);
  const Session off = SessionBuilder<StockWithFusions>{}
                          .threads(1)
                          .set(options::disable_passes, "fuse_patterns")
                          .build(graph);
  const Outputs found = on.run({{"x", x}});
  const Outputs expected = off.run({{"x", x}});
  for (Index i = 0; i < expected.size(); ++i)
    CHECK_NOTHROW(expect_close(found[i], expected[i], {1e-6, 1e-6}));
  return operators_of(on);
}

GraphBuilder with_constant(const Tensor& constant) {
  GraphBuilder graph;
  graph.input<float>("x", {2, 3}).initializer("k", constant);
  return graph;
}

GraphBuilder gate(const Tensor& alpha) {
  GraphBuilder graph = with_constant(alpha);
  graph.node("Mul", {"k", "x"}, {"scaled"}).node("Sigmoid", {"scaled"}, {"gate"});
  graph.node("Mul", {"gate", "x"}, {"y"});
  return graph;
}

TEST_CASE("a pattern matches either order of a product, and takes a scalar as its attribute") {
  for (const Shape& shape : {Shape{}, Shape{1}, Shape{1, 1}}) {
    GraphBuilder graph = gate(floats(shape, {1.7F}));
    CHECK(fused(graph) == "Gated");
  }
}

TEST_CASE("a constant that is no scalar, adds an axis or is not accepted prevents a fusion") {
  for (const Tensor& alpha : {noise({3}), floats({1, 1, 1}, {2}), floats({}, {-1})}) {
    GraphBuilder graph = gate(alpha);
    CHECK(fused(graph) == "Mul Sigmoid Mul");
  }
}

TEST_CASE("a pattern is left alone if something else needs a value inside it") {
  GraphBuilder output = gate(floats({}, {2}));
  CHECK(fused(output.output("gate")) == "Mul Sigmoid Mul");
  GraphBuilder read = gate(floats({}, {2}));
  CHECK(fused(read.node("Neg", {"scaled"}, {"z"}).output("z")) == "Mul Sigmoid Mul Neg");
}

TEST_CASE("a name stands for one value, and the fused operator must serve its type") {
  GraphBuilder other = with_constant(noise({2, 3}));
  CHECK(fused(other.node("Sigmoid", {"x"}, {"s"}).node("Mul", {"k", "s"}, {"y"})) == "Sigmoid Mul");
  GraphBuilder wide;
  wide.input<double>("x", {4}).node("Sigmoid", {"x"}, {"s"}).node("Mul", {"x", "s"}, {"y"});
  CHECK(fused(wide, noise({4}, 0, -1, 1, type_of<double>)) == "Sigmoid Mul");
}

TEST_CASE("a value that is read only for its shape does not prevent a fusion") {
  GraphBuilder graph;
  graph.input<float>("x", {"n", 3}).node("Sigmoid", {"x"}, {"s"}).node("Mul", {"x", "s"}, {"y"});
  graph.node("Shape", {"s"}, {"dims"}).output("dims");
  CHECK(stock().build(GraphBuilder{graph}.output("y").build()).nodes()[0].variant == "shape only");
  CHECK(fused(graph) == "Sigmoid Gated Shape");
}

TEST_CASE("a wildcard matches any value, or any attribute") {
  GraphBuilder graph = with_constant(noise({3}));
  graph.node("Elu", {"x"}, {"a"}, {{"alpha", 2.0F}})
      .node("Cos", {"x"}, {"b"})
      .node("Exp", {"b"}, {"c"});
  CHECK(fused(graph.node("Mul", {"c", "a"}, {"d"}).node("Sign", {"d"}, {"y"})) == "SignOfLeaky");
}

TEST_CASE("one match can feed the next") {
  GraphBuilder graph = gate(floats({}, {2}));
  graph.node("Sigmoid", {"y"}, {"s"}).node("Mul", {"y", "s"}, {"z"}).output("z");
  CHECK(fused(graph) == "Gated Gated");
}

TEST_CASE("numbers and attributes in a pattern") {
  const auto leaky = [](const Attributes& attributes, const char* then, float by) {
    GraphBuilder graph = with_constant(floats({}, {by}));
    return fused(graph.node("LeakyRelu", {"x"}, {"r"}, attributes).node(then, {"r", "k"}, {"y"}));
  };
  CHECK(leaky({{"alpha", 0.3F}}, "Div", 2) == "HalfLeaky");
  CHECK(leaky({}, "Div", 2) == "HalfLeaky");
  CHECK(leaky({}, "Div", 2.001F) == "LeakyRelu Div");
  CHECK(leaky({{"alpha", 0.01F}}, "Mul", 0.5) == "HalfLeaky");
  CHECK(leaky({{"alpha", 0.3F}}, "Mul", 0.5) == "LeakyRelu Mul");
}

}  // namespace
}  // namespace tenon::tests
