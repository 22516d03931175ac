#include "allocations.hpp"
#include "support.hpp"

namespace tenon::tests {
namespace {

// A linear layer in each of the ways that exporters write one, and then an activation.
Graph linear_layer(int spelling, DataType type, Index depth, Index columns) {
  const bool transposes = spelling >= 2;
  GraphBuilder graph;
  graph.input({"x", type, std::vector<Dimension>{"rows", depth}});
  graph.initializer(
      "w", noise(transposes ? Shape{columns, depth} : Shape{depth, columns}, 1, -0.1, 0.1, type));
  graph.initializer("b", noise({columns}, 2, -1, 1, type));
  if (spelling == 0) graph.node("MatMul", {"x", "w"}, {"p"}).node("Add", {"p", "b"}, {"s"});
  if (spelling == 1) graph.node("Gemm", {"x", "w", "b"}, {"s"}, {{"alpha", 0.5F}});
  if (spelling == 2) graph.node("Gemm", {"x", "w", "b"}, {"s"}, {{"transB", 1}});
  if (spelling == 3) graph.node("Transpose", {"w"}, {"t"}).node("MatMul", {"x", "t"}, {"s"});
  return graph.node("Relu", {"s"}, {"y"}).output("y").build();
}

TEST_CASE("large 16-bit weights are multiplied as they are stored") {
  for (const DataType type : {type_of<Float16>, type_of<BFloat16>}) {
    for (int spelling = 0; spelling < 4; ++spelling) {
      const Graph graph = linear_layer(spelling, type, spelling == 3 ? 4001 : 129, 131);
      const Session widened = stock().set("graph.disable_passes", "keep_half_weights").build(graph);
      for (const Isa isa : usable_isas()) {
        const Session session = stock().set(options::isa, isa).build(graph);
        CHECK(operators_of(session) == "Cast HalfMatMul Cast");
        for (const Index rows : {1, 13}) {
          const Tensor x = noise({rows, spelling == 3 ? 4001 : 129}, 3, -1, 1, type);
          expect_close(session.run({{"x", x}})[0], widened.run({{"x", x}})[0],
                       {1e-5, type == type_of<Float16> ? 1e-3 : 8e-3});
        }
      }
    }
  }
}

TEST_CASE("a session of 16-bit weights holds half the memory") {
  const auto bytes_of = [](DataType type) {
    const long before = live_bytes();
    const Session session = stock().build(linear_layer(0, type, 512, 1024));
    return static_cast<double>(live_bytes() - before);
  };
  CHECK(bytes_of(type_of<Float16>) < 0.55 * bytes_of(type_of<float>));
}

}  // namespace
}  // namespace tenon::tests
