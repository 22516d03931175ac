#include "support.hpp"

namespace tenon::tests {
namespace {

// A quantised SiLU, scaled by `gain`.
template <class Byte>
std::string operators_after_tables(const Tensor& gain, const char* scaling = "Mul") {
  GraphBuilder graph;
  graph.input<Byte>("x", {2, 131}).initializer("scale", floats({}, {0.0625})).output("y");
  graph.initializer("zero", Tensor::scalar<Byte>(9)).initializer("gain", gain);
  graph.node("DequantizeLinear", {"x", "scale", "zero"}, {"real"})
      .node("Sigmoid", {"real"}, {"gate"});
  graph.node("Mul", {"real", "gate"}, {"silu"}).node(scaling, {"silu", "gain"}, {"scaled"});
  graph.node("QuantizeLinear", {"scaled", "scale", "zero"}, {"y"});
  const auto every_byte = [](const Position& p) {
    return (p[0] * 131 + p[1]) % 256 + std::numeric_limits<Byte>::min();
  };
  return optimized(graph.build(), {{"x", tabulate({2, 131}, every_byte, type_of<Byte>)}}, stock(),
                   {});
}

TEST_CASE("a chain from bytes to bytes becomes a table, unless it differs between elements") {
  CHECK(operators_after_tables<std::uint8_t>(floats({}, {1.5})) == "ByteLookup");
  CHECK(operators_after_tables<std::int8_t>(floats({1, 1}, {-3})) == "ByteLookup");
  CHECK(operators_after_tables<std::int8_t>(floats({1, 1}, {2}), "PRelu") == "ByteLookup");
  CHECK_SAYS(operators_after_tables<std::uint8_t>(noise({131})), "DequantizeLinear");
  CHECK_SAYS(operators_after_tables<std::uint8_t>(floats({1, 1, 1}, {2})), "DequantizeLinear");
}

TEST_CASE("ByteLookup at every tail of a vector") {
  const Tensor table = noise({256}, 1, 0, 256, type_of<std::uint8_t>);
  for (const Index size : {0, 1, 15, 64, 65, 1031}) {
    const Tensor x = noise({size}, 2, 0, 256, type_of<std::uint8_t>);
    const auto entry = [&](const Position& p) { return at(table, {static_cast<Index>(at(x, p))}); };
    KernelTester{Stock::table(), "ByteLookup", 1, "tenon"}.input(x).weights(table).expect(
        tabulate({size}, entry, type_of<std::uint8_t>));
  }
}

}  // namespace
}  // namespace tenon::tests
