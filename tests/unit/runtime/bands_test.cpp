// Bands, and writing into a Concat's output, change where values lie but no bit of them.
#include <random>
#include <tenon/kernel/engine.hpp>
#include <tenon/ops/math/unary.hpp>

#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

struct BandCounter : Tracer {
  void record(const TraceSpan& span) override {
    if (span.work != nullptr && span.work->variant.ends_with("in bands")) ++stages;
  }

  std::atomic<int> stages = 0;
};

// Windows of every kind, with residuals and joins, over an image too large for the cache.
Graph random_chain(std::mt19937& generator, const Shape& image) {
  GraphBuilder graph;
  graph.input<float>("v0", {image[0], image[1], image[2], image[3]});
  Index channels = image[1];
  const auto draw = [&](Index low, Index high) {
    return low + static_cast<Index>(generator() % (high - low + 1));
  };
  constexpr int length = 6;
  for (int i = 0; i < length; ++i) {
    const std::string x = text("v", i);
    const std::string y = text("v", i + 1);
    const auto conv = [&](const std::string& output, Index filters, Index taps, Index groups,
                          const Attributes& more) {
      Attributes attributes{{"group", groups}};
      attributes.insert(attributes.end(), more.begin(), more.end());
      graph.initializer(output + "w",
                        noise({filters, channels / groups, taps, taps}, i, -0.4, 0.4));
      graph.node("Conv", {x, output + "w"}, {output}, attributes);
    };
    const Index taps = 2 * draw(1, 2) + 1;
    const Index stride = i < 2 ? 1 : draw(1, 2);
    const Attributes window{{"strides", Position{stride, 1}},
                            {"pads", Position{draw(0, 2), 1, draw(0, 2), 1}}};
    switch (i == 0 ? 0 : draw(0, 7)) {
      case 0: {
        const Index filters = draw(17, 24);
        conv(y, filters, 1, 1, {});
        channels = filters;
        break;
      }
      case 1: conv(y, channels, taps, channels, window); break;
      case 2:
        conv(y, channels, 3, channels, {{"dilations", {2, 1}}, {"auto_pad", "SAME_LOWER"}});
        break;
      case 3: conv(y, channels, 2, 1, {{"strides", Position{stride, 1}}}); break;
      case 4:
        conv(y + "a", channels, 3, channels, {{"auto_pad", "SAME_UPPER"}});
        graph.node("Max", {y + "a", x}, {y});
        break;
      case 5:
        conv(y + "a", 5, 1, 1, {});
        conv(y + "b", 16, 1, 1, {});
        graph.node("Concat", {y + "a", y + "b"}, {y}, {{"axis", 1}});
        channels = 21;
        break;
      default: {
        Attributes pool = window;
        pool.emplace_back("kernel_shape", Position{3, 3});
        pool.emplace_back("ceil_mode", draw(0, 1));
        graph.node(draw(0, 1) == 0 ? "MaxPool" : "AveragePool", {x}, {y}, pool);
      }
    }
  }
  return graph.output(text("v", length)).build();
}

TEST_CASE("random chains give the same bits on any threads, and agree with whole tensors") {
  std::mt19937 generator{3};
  const auto counter = std::make_shared<BandCounter>();
  for (int trial = 0; trial < 12; ++trial) {
    const Tensor x = noise({1 + trial % 2, 3, 150 + trial, 131 - trial}, trial);
    const Graph graph = random_chain(generator, x.shape());
    INFO(trial);
    optimized(graph, {{"v0", x}});
    const Tensor alone = stock().tracer(counter).build(graph).run({{"v0", x}})[0];
    // With this many threads, no value is large enough for bands.
    for (const int threads : {2, 3, 16})
      CHECK_NOTHROW(expect_close(stock().threads(threads).build(graph).run({{"v0", x}})[0], alone));
  }
  CHECK(counter->stages > 36);
}

TEST_CASE("a chain in bands needs no arena for its values, and does not allocate") {
  GraphBuilder graph;
  graph.input<float>("x", {4000, 8})
      .initializer("w1", noise({8, 200}))
      .initializer("w2", noise({200, 3}));
  graph.node("MatMul", {"x", "w1"}, {"a"}).node("Relu", {"a"}, {"b"});
  const Graph model = graph.node("MatMul", {"b", "w2"}, {"y"}).output("y").build();
  const Tensor x = noise({4000, 8});
  optimized(model, {{"x", x}});
  Binding binding = stock().build(model).bind();
  binding.set_input("x", x).run();
  CHECK(binding.arena_bytes() < 4000 * 200 * 4 / 4);
  CHECK(allocations_in([&] { binding.run(); }) == 0);
}

// Each says what it needs to take part: one by its trait, and the other by its `reach`.
struct Doubled {
  static inline Index longest = 0;
  static constexpr auto schema =
      tenon::schema("Doubled", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"),
                    Trait::elementwise);
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> x, Out<float> y) {
      longest = std::max(longest, x.size());
      for (Index i = 0; i < x.size(); ++i) y[i] = 2 * x[i];
    }
  };
};

struct MirroredRows {
  static constexpr auto schema = tenon::schema("MirroredRows", opsets(1, 1), domain("test"),
                                               input<float>("X"), output<float>("Y"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static std::optional<Reach> reach(const BandContext& node) {
      if (node.axis == node.shape(0).rank() - 1) return {};
      return Reach{.inputs = {0}};
    }

    static void run(RunContext& /*context*/, In<float> x, Out<float> y) {
      const Index length = x.shape().back();
      for (Index row = 0; row < x.size(); row += length)
        std::reverse_copy(x.begin() + row, x.begin() + row + length, y.begin() + row);
    }
  };
};

TEST_CASE("a user's operators run in bands") {
  GraphBuilder graph;
  graph.opset("test", 1).input<float>("x", {2001, 150}).output("y").node("Neg", {"x"}, {"a"});
  graph.node({"MirroredRows", {"a"}, {"b"}, {}, "", "test"})
      .node({"Doubled", {"b"}, {"y"}, {}, "", "test"});
  const Tensor x = noise({2001, 150});
  const Session session =
      SessionBuilder<Engine<Doubled, MirroredRows, ops::Neg>>{}.threads(1).build(graph.build());
  expect_close(session.run({{"x", x}})[0], tabulate(x.shape(), [&](const Position& p) {
                 return -2 * at(x, {p[0], 149 - p[1]});
               }));
  CHECK(Doubled::longest < x.size() / 4);
}

TEST_CASE("a Concat is right whichever of its inputs are written in place") {
  for (Index axis = 0; axis < 4; ++axis) {
    for (const std::vector<std::string>& parts : std::vector<std::vector<std::string>>{
             {"a", "b"}, {"a", "a"}, {"x", "b", "a"}, {"b", "c"}, {"c", "x", "b"}}) {
      GraphBuilder graph;
      graph.input<float>("x", {2, 6, 5, 7})
          .initializer("w", noise({6, 6, 1, 1}))
          .output("y")
          .output("z");
      graph.node("Conv", {"x", "w"}, {"a"})
          .node("Conv", {"a", "w"}, {"b"})
          .node("Abs", {"b"}, {"c"});
      graph.node("Concat", parts, {"joined"}, {{"axis", axis}});
      graph.node("Concat", {"joined", "a"}, {"again"}, {{"axis", axis}})
          .node("Neg", {"again"}, {"n"});
      graph.node("MaxPool", {"n"}, {"y"}, {{"kernel_shape", {2, 2}}}).node("Neg", {"b"}, {"z"});
      INFO(text("axis ", axis, ", first ", parts[0], ", second ", parts[1]));
      optimized(graph.build(), {{"x", noise({2, 6, 5, 7})}});
    }
  }
}

TEST_CASE("ceil_mode stays without effect under auto_pad, on an image large enough for bands") {
  for (const char* padding : {"VALID", "SAME_UPPER"}) {
    GraphBuilder graph;
    graph.input<float>("x", {1, 3, 129, 131}).initializer("w", noise({32, 3, 1, 1})).output("y");
    graph.node("Conv", {"x", "w"}, {"a"});
    graph.node(
        "MaxPool", {"a"}, {"y"},
        {{"kernel_shape", {2, 2}}, {"strides", {2, 2}}, {"ceil_mode", 1}, {"auto_pad", padding}});
    optimized(graph.build(), {{"x", noise({1, 3, 129, 131})}});
  }
}

TEST_CASE("a convolution's sums may be broadcast along any axis by what is added to them") {
  for (const Index filters : {1, 16}) {
    for (const Position& z : {Position{1, 16, 9, 30}, Position{3, 16, 9, 30}, Position{3, 1, 1, 30},
                              Position{1, 16, 1, 1}}) {
      GraphBuilder graph;
      graph.input<float>("x", {1, 5, 9, 30})
          .input<float>("z", {z[0], z[1], z[2], z[3]})
          .output("y");
      graph.initializer("w", noise({filters, 5, 1, 1})).initializer("v", noise({z[1], z[1], 1, 1}));
      graph.node("Conv", {"z", "v"}, {"b"})
          .node("Conv", {"x", "w"}, {"a"})
          .node("Add", {"a", "b"}, {"sum"});
      graph.node("Abs", {"sum"}, {"c"}).node("Concat", {"sum", "c"}, {"y"}, {{"axis", 1}});
      optimized(graph.build(), {{"x", noise({1, 5, 9, 30})}, {"z", noise(Shape{z})}});
    }
  }
}

}  // namespace
}  // namespace tenon::tests
