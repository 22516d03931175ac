#include <tenon/kernel/engine.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// Its outputs are x + 1, x itself, x + 1 again and a constant.
struct Various {
  static constexpr auto schema = tenon::schema(
      "Various", opsets(1, 1), domain("test"), input("X", "T"), output("Y", "T", Arg::variadic),
      constraint("T", float_types), attribute<std::string_view>("step"));

  static void expand(FunctionBuilder& f) {
    const auto one = f.number(1, f.input(0));
    const auto next = f(f.attribute<std::string_view>("step", "Add"), {f.input(0), one});
    const std::array results{next, f.input(0), next, one};
    for (Index i = 0; i < std::min<Index>(f.output_count(), 4); ++i) f.output(i, results[i]);
  }
};

struct Endless {
  static constexpr auto schema =
      tenon::schema("Endless", opsets(1, 1), domain("test"), input("X", "T"), output("Y", "T"),
                    constraint("T", float_types));

  static void expand(FunctionBuilder& f) { f.output(0, f("test.Endless", {f.input(0)})); }
};

Session with_functions(const std::string& op_type, int outputs, const Attributes& attributes = {}) {
  KernelTable table = Stock::table();
  table.add(detail::entries<Pinned<>, Various, Endless>());
  GraphBuilder graph;
  NodeSpec call{op_type, {"x"}, {}, attributes, "call", "test"};
  for (int i = 0; i < outputs; ++i) graph.output(call.outputs.emplace_back(text("y", i)));
  // The body's Add is not this opset's.
  graph.opset("", 6).opset("test", 1).input<float>("x", {2}).node(call);
  return {graph.build(), table, {}};
}

TEST_CASE("a function may give an input, a constant, or one value twice") {
  const Outputs y = with_functions("Various", 4).run({{"x", floats({2}, {1, 2})}});
  expect_close(y[0], floats({2}, {2, 3}));
  expect_close(y[1], floats({2}, {1, 2}));
  expect_close(y[2], floats({2}, {2, 3}));
  expect_close(y[3], floats({}, {1}));
}

TEST_CASE("a fault in a function names the node and the part") {
  CHECK_REFUSED(with_functions("Various", 1, {{"step", "Unheard"}}),
                "node 'call' (test.Various): it expands to Unheard: the operator is not in");
  CHECK_REFUSED(with_functions("Various", 5), "does not give each output once");
  CHECK_REFUSED(with_functions("Endless", 1), "nested more than 32 deep");
}

Tensor halves(const std::vector<float>& values) {
  return converted(floats({std::ssize(values)}, values), type_of<Float16>);
}

TEST_CASE("16-bit floats stay wide between nodes, unless that pass is off") {
  GraphBuilder graph;
  graph.input<Float16>("x", {1}).initializer("large", halves({2048}));
  graph.node("Add", {"x", "large"}, {"sum"}).node("Transpose", {"sum"}, {"moved"});
  graph.node("Sub", {"moved", "large"}, {"y"}).node("Equal", {"sum", "large"}, {"lost"});
  const Graph model = graph.output("y").output("lost").build();

  const Outputs wide = stock().build(model).run({{"x", halves({0.5})}});
  expect_close(wide[0], halves({0.5}));
  // A comparison sees what the model would have stored.
  expect_close(wide[1], Tensor::of<bool>({1}, {true}));
  const Session rounding = stock().set(options::disable_passes, "skip_rounding").build(model);
  expect_close(rounding.run({{"x", halves({0.5})}})[0], halves({0}));
}

TEST_CASE("a layer in 16 bits is fused and packed like one in float") {
  GraphBuilder graph;
  graph.input<Float16>("x", {"rows", 600});
  graph.initializer("w", noise({600, 600}, 0, -1, 1, type_of<Float16>));
  graph.node("MatMul", {"x", "w"}, {"product"}).node("Relu", {"product"}, {"y"}).output("y");
  const Session session = stock().build(graph.build());
  CHECK(operators_of(session) == "Cast HalfMatMul Cast");
  CHECK_SAYS(session.nodes()[1].variant, "packed");
}

TEST_CASE("64-bit integers that are computed as doubles are exact, or are refused") {
  constexpr Index limit = Index{1} << 53;
  const auto shrink = [](float bias, Index x) {
    GraphBuilder graph;
    graph.input<Index>("x", {2}).node("Shrink", {"x"}, {"y"}, {{"bias", bias}}).output("y");
    return stock().build(graph.build()).run({{"x", list({0, x})}})[0];
  };
  expect_close(shrink(0, limit - 1), list({0, limit - 1}));
  expect_close(shrink(-1, 2 - limit), list({0, 1 - limit}));
  CHECK_REFUSED(shrink(0, limit + 1), "below 2^53, found 9007199254740993");
  CHECK_REFUSED(shrink(0, -limit - 1), "Shrink");
  // The input is exact here, but the result would not be.
  CHECK_REFUSED(shrink(-2, limit - 1), "below 2^53");

  const Tensor large = Tensor::of<std::uint64_t>({1, 1, 1}, {(std::uint64_t{1} << 60) + 1});
  GraphBuilder graph;
  graph.input<std::uint64_t>("x", {1, 1, 1}).initializer("ones", list({1, 1}));
  graph.node("Col2Im", {"x", "ones", "ones"}, {"y"}).node("Sign", {"x"}, {"sign"});
  const Outputs y = stock().build(graph.output("y").output("sign").build()).run({{"x", large}});
  CHECK(y[0].to_vector<std::uint64_t>() == large.to_vector<std::uint64_t>());
  CHECK(y[1].to_vector<std::uint64_t>()[0] == 1);
}

TEST_CASE("no two built-in kernels serve the same node") {
  const KernelTable table = Stock::table();
  for (const detail::OperatorEntry* entry : table.entries()) {
    for (const detail::OperatorEntry* other : table.find(entry->schema.domain, entry->schema.name))
      CHECK_MESSAGE((entry == other || !overlap(*entry, *other)), std::string{entry->schema.name});
  }
}

}  // namespace
}  // namespace tenon::tests
