// Tensor cores, and the cache of compiled code.
#include "application.hpp"
#include "temporary_folder.hpp"

namespace tenon::tests {
namespace {

Tensor rounded(const Tensor& x) {
  return tabulate(x.shape(), [&](const Position& p) {
    return static_cast<float>(BFloat16{static_cast<float>(at(x, p))});
  });
}

Graph product_with(const Tensor& w) {
  GraphBuilder graph;
  graph.input({"x", type_of<float>}).initializer("w", w).output("y");
  return graph.node(w.shape().rank() == 2 ? "MatMul" : "Conv", {"x", "w"}, {"y"}).build();
}

TEST_CASE("with gemm.precision=bf16, a product is that of the rounded operands") {
  for (const auto& [x_shape, w_shape] :
       std::vector<std::pair<Shape, Shape>>{{{1, 1}, {1, 1}},
                                            {{70, 37}, {37, 67}},
                                            {{9, 300}, {300, 33}},
                                            {{1, 5, 9, 8}, {7, 5, 3, 3}}}) {
    CAPTURE(text(x_shape, w_shape));
    const Tensor x = noise(x_shape);
    const Tensor w = noise(w_shape, 1);
    const Session session = stock()
                                .provider("cuda")
                                .set(options::gemm_precision, Precision::bf16)
                                .build(product_with(w));
    expect_close(session.run({{"x", x}})[0], on_cpu(product_with(rounded(w)), rounded(x)),
                 rounding);
  }
}

TEST_CASE("a GPU without tensor cores for bf16 computes in float, and says so" *
          doctest::skip(!calls_of(""))) {
  const Graph graph = product_with(noise({37, 5}));
  const Session session = stock()
                              .provider("cuda", {{"device", "1"}})
                              .set(options::gemm_precision, Precision::bf16)
                              .build(graph);
  CHECK_SAYS(session.nodes()[0].unmet, "no tensor cores");
  expect_close(session.run({{"x", noise({3, 37})}})[0], on_cpu(graph, noise({3, 37})), rounding);
}

TEST_CASE("a second start compiles nothing") {
  const TemporaryFolder folder;
  const auto compiles = [&] {
    return compiles_to_run(stock().provider("cuda"), small_network(), folder / "network.ctx");
  };
  CHECK(compiles() > 2);
  CHECK(compiles() == 0);
}

}  // namespace
}  // namespace tenon::tests
