#include "own_rules.hpp"

#include <tenon/kernel/engine.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

struct Misspelt : user::Wave {
  static constexpr auto schema = ops::unary_schema("Misspelt", opsets(1, 1), types<float>,
                                                   domain("user"), attribute<float>("raet"));
};

struct Mistyped : user::Wave {
  static constexpr auto schema = ops::unary_schema("Mistyped", opsets(1, 1), types<float>,
                                                   domain("user"), attribute<Index>("rate"));
};

// It inherits `pointwise`, which no longer says what it computes.
struct Shifted : user::Wave {
  static constexpr auto schema = ops::unary_schema("Shifted", opsets(1, 1), types<float>,
                                                   domain("user"), attribute<float>("rate"));
  template <class T>
  struct Kernel : Wave::Kernel<T> {
    using Wave::Kernel<T>::Kernel;
    void run(RunContext& context, In<float> x, Out<float> y) const {
      Wave::Kernel<T>::run(context, x, y);
      for (float& value : y) ++value;
    }
  };
};

struct WithOwnRules {
  static KernelTable table() {
    KernelTable kernels = Stock::table();
    kernels.add(
        Engine<user::Wave, user::Flip, user::Gram, Misspelt, Mistyped, Shifted>::table().entries());
    return kernels;
  }
};

// Checks that the passes change no output.
Session checked_session(GraphBuilder& graph, const Tensor& x,
                        SessionBuilder<WithOwnRules> builder = {}) {
  const Graph built = graph.opset("user", 1).output("y").build();
  Session on = builder.threads(2).build(built);
  const Session off = builder.set(options::optimize, Optimize::none).build(built);
  CHECK_NOTHROW(expect_close(on.run({{"x", x}})[0], off.run({{"x", x}})[0], {1e-4, 1e-4}));
  return on;
}

GraphBuilder& add_own(GraphBuilder& graph, const char* op_type, const char* from, const char* to,
                      Attributes attributes = {}) {
  return graph.node({op_type, {from}, {to}, std::move(attributes), {}, "user"});
}

GraphBuilder convolved_image() {
  GraphBuilder graph;
  graph.input<float>("x", {"n", 5, "h", "w"}).initializer("k", noise({5, 5, 3, 3}, 1));
  return graph.node("Conv", {"x", "k"}, {"sums"});
}

TEST_CASE("a user's pointwise operator joins a convolution's epilogue, among built-in ones") {
  GraphBuilder graph = convolved_image();
  graph.node("Relu", {"sums"}, {"a"});
  add_own(graph, "Wave", "a", "b", {{"rate", 3.0F}}).node("Tanh", {"b"}, {"y"});
  const Session session = checked_session(graph, noise({2, 5, 9, 7}));
  CHECK(operators_of(session) == "Transpose FusedConv Transpose");
  CHECK_SAYS(session.nodes()[1].variant, "+clamp +Wave +Tanh");
}

TEST_CASE("a kernel with a `run` of its own does not join by an inherited `pointwise`") {
  GraphBuilder graph = convolved_image();
  CHECK(
      operators_of(checked_session(add_own(graph, "Shifted", "sums", "y"), noise({1, 5, 4, 4}))) ==
      "Transpose FusedConv Shifted Transpose");
}

TEST_CASE("a user's operator stays channels-last") {
  for (const Index axis : {0, 1, 2, -1}) {
    GraphBuilder graph = convolved_image();
    add_own(graph, "Flip", "sums", "a", {{"axis", axis}}).node("Conv", {"a", "k"}, {"y"});
    CHECK(operators_of(checked_session(graph, noise({2, 5, 9, 7}))) ==
          "Transpose FusedConv Flip FusedConv Transpose");
  }
}

TEST_CASE("a user's operator takes an epilogue") {
  GraphBuilder graph;
  graph.input<float>("x", {"n", 19}).initializer("z", noise({7, 7}, 1));
  add_own(graph, "Gram", "x", "a").node("Add", {"z", "a"}, {"b"}).node("Sigmoid", {"b"}, {"y"});
  CHECK(operators_of(checked_session(graph, noise({7, 19}))) == "Gram");
}

GraphBuilder twice_negated() {
  GraphBuilder graph = convolved_image();
  return graph.node("Neg", {"sums"}, {"a"}).node("Neg", {"a"}, {"b"}).node("Relu", {"b"}, {"y"});
}

TEST_CASE("a user's pass runs, before the fusions that it makes way for") {
  SessionBuilder<WithOwnRules> builder;
  builder.pass("cancel_negations", Phase::lowered, user::cancel_negations);
  for (const bool is_on : {true, false}) {
    GraphBuilder graph = twice_negated();
    builder.set(options::disable_passes, is_on ? "" : "cancel_negations");
    const std::string variant =
        checked_session(graph, noise({1, 5, 4, 4}), builder).nodes()[1].variant;
    CHECK(variant.ends_with(is_on ? "packed +clamp" : "+Neg +Neg +Relu"));
  }
}

TEST_CASE("a pass that breaks the graph is named") {
  const auto with_pass = [](void (*rewrite)(GraphEditor&)) {
    stock().pass("mine", Phase::fused, rewrite).build(twice_negated().output("y").build());
  };
  CHECK_REFUSED(with_pass([](GraphEditor& graph) { graph.remove(graph.nodes()[0]); }),
                "pass 'mine': 'sums' is read, but nothing defines it");
  CHECK_REFUSED(with_pass([](GraphEditor& graph) { graph.node(99); }), "no node numbered 99");
  CHECK_REFUSED(with_pass([](GraphEditor& graph) {
                  Node node = graph.node(1);
                  node.op_type = "Negg";
                  graph.replace(1, node);
                }),
                "Negg");
}

TEST_CASE("reading an attribute that the schema lacks, or as another type, is an error") {
  for (const auto& [name, reason] :
       {std::pair{"Misspelt", "reads attribute 'rate', but its schema declares only raet"},
        std::pair{"Mistyped", "reads attribute 'rate' as"}}) {
    GraphBuilder graph;
    const Graph built =
        add_own(graph.input<float>("x", {2}).opset("user", 1), name, "x", "y").output("y").build();
    const auto build = [&] { SessionBuilder<WithOwnRules>{}.build(built); };
    CHECK_SAYS(error_of(build), reason);
    CHECK(code_of(build) == ErrorCode::invalid_operator);
  }
}

}  // namespace
}  // namespace tenon::tests
