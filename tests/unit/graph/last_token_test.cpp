#include <tenon/graph/last_token.hpp>

#include "support.hpp"

namespace tenon::tests {
namespace {

// A head with tied weights and a cap. `then` may mix its tokens afterwards.
Graph scoring(const std::string& then) {
  GraphBuilder graph;
  graph.input<float>("x", {2, "tokens", 8})
      .initializer("w", noise({5, 8}))
      .initializer("cap", Tensor::scalar(3.0F));
  graph.node("Transpose", {"w"}, {"t"})
      .node("MatMul", {"x", "t"}, {"p"})
      .node("Div", {"p", "cap"}, {"d"});
  graph.node(then, {"d"}, {"logits"}, then == "Softmax" ? Attributes{{"axis", 1}} : Attributes{});
  return graph.output("logits").build();
}

TEST_CASE("the last token's scores are the same without the others") {
  const Tensor x = noise({2, 4, 8}, 1);
  for (const std::string then : {"Tanh", "Softmax"}) {
    const Tensor all = stock().build(scoring(then)).run({{"x", x}})[0];
    const Session session = stock().build(keep_last_token(scoring(then)));
    expect_close(session.run({{"x", x}})["logits"], tabulate({2, 1, 5}, [&](const Position& p) {
                   return at(all, {p[0], 3, p[2]});
                 }));
    CHECK(operators_of(session).starts_with("Slice") == (then == "Tanh"));
  }
  CHECK_THROWS_WITH(keep_last_token(scoring("Tanh"), "scores"), Contains("no output 'scores'"));
}

}  // namespace
}  // namespace tenon::tests
