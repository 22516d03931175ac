// Runs the operator of swish.hpp in each of its variants, chosen in each of three ways.
#include <cstdio>
#include <hard_swish_engine.hpp>
#include <swish_engine.hpp>
#include <tenon/graph/graph_builder.hpp>
#include <tenon/runtime/session_builder.hpp>

#include "swish.hpp"

namespace {

template <class Engine>
void show(const char* how, const tenon::SessionBuilder<Engine>& builder) {
  tenon::GraphBuilder graph;
  graph.opset("example", 1).input<float>("x", {3}).output("y");
  graph.node({.op_type = "Swish", .inputs = {"x"}, .outputs = {"y"}, .domain = "example"});
  const tenon::Session session = builder.build(graph.build());

  const std::array<float, 3> x{-4, 1, 4};
  const std::vector<float> y = session.run({{"x", tenon::view(x)}})["y"].to_vector<float>();
  std::printf("%s: %s %.3f %.3f %.3f\n", how, session.nodes()[0].variant.c_str(), y[0], y[1], y[2]);
}

}  // namespace

int main() try {
  using Builder = tenon::SessionBuilder<SwishEngine>;
  show("default", Builder{});
  show("typed", Builder{}.set(example::swish_gate, example::Gate::hard));
  show("text", Builder{}.set("example.swish_gate", "hard"));
  show("pinned", tenon::SessionBuilder<HardSwishEngine>{});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
