#pragma once

#include "support.hpp"

namespace tenon::tests {

// Packed weights, folding, a fusion, a function, shapes that depend on values, a subgraph, a
// sequence and strings. Its input "x" has shape [n, 2, 4, w].
inline Graph busy_graph() {
  GraphBuilder body;
  body.input<Index>("turn", {}).input<bool>("go", {}).input({"sum", type_of<float>});
  body.node("Add", {"sum", "scores"}, {"more"}).node("Identity", {"go"}, {"again"});
  body.node("ReduceSum", {"more"}, {"total"}).output("again").output("more").output("total");
  GraphBuilder graph;
  graph.input<float>("x", {"n", 2, 4, "w"})
      .initializer("filters", noise({5, 2, 3, 3}, 1))
      .initializer("weights", noise({3, 5}, 2))
      .initializer("turns", Tensor::scalar<Index>(2))
      .node("Conv", {"x", "filters"}, {"maps"}, {{"pads", {1, 1, 1, 1}}})
      .node("Relu", {"maps"}, {"active"})
      .node("GlobalAveragePool", {"active"}, {"pooled"})
      .node("Flatten", {"pooled"}, {"features"})
      .node("Transpose", {"weights"}, {"turned"})
      .node("MatMul", {"features", "turned"}, {"logits"})
      .node("Softmax", {"logits"}, {"scores"})
      .node("Loop", {"turns", "", "logits"}, {"last", "totals"}, {{"body", body.build_subgraph()}})
      .node("NonZero", {"active"}, {"places"})
      .node("ReduceL1", {"places"}, {"spread"})
      .node("SplitToSequence", {"last"}, {"rows"})
      .node("ConcatFromSequence", {"rows"}, {"joined"}, {{"axis", 1}})
      .node("Cast", {"spread"}, {"spelt"}, {{"to", 8}});
  return graph.output("joined").output("totals").output("spelt").build();
}

inline bool have_same_bits(const Outputs& a, const Outputs& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](const NamedTensor& one, const NamedTensor& other) {
                      const Tensor& x = one.tensor;
                      const Tensor& y = other.tensor;
                      if (x.type() != y.type() || x.shape() != y.shape()) return false;
                      if (!x.type().is_plain())
                        return x.to_vector<std::string>() == y.to_vector<std::string>();
                      return std::memcmp(x.data(), y.data(), x.bytes()) == 0;
                    });
}

}  // namespace tenon::tests
