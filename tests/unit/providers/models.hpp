// Small models, and what the tests of every provider ask of a session.
#pragma once

#include <atomic>
#include <tenon/kernel/engine.hpp>

#include "support.hpp"

namespace tenon::tests {

inline constexpr testing::Tolerance rounding{1e-5, 1e-4};

// From x [n, 3, 9, 9] to y [n, 10].
inline Graph small_network(Dimension batch = "n", int seed = 0) {
  GraphBuilder graph;
  graph.input<float>("x", {std::move(batch), 3, 9, 9}).output("y");
  graph.initializer("w", noise({20, 3, 3, 3}, seed)).initializer("v", noise({20, 10}, 2));
  graph.node("Conv", {"x", "w"}, {"a"}, {{"pads", std::vector<Index>{1, 1, 1, 1}}})
      .node("Relu", {"a"}, {"b"})
      .node("GlobalAveragePool", {"b"}, {"c"})
      .node("Flatten", {"c"}, {"d"})
      .node("MatMul", {"d", "v"}, {"y"});
  return graph.build();
}

inline Tensor on_cpu(const Graph& graph, const Tensor& x) {
  return stock().build(graph).run({{"x", x}})[0];
}

// Only the CPU has a kernel for it.
struct Reverse {
  static constexpr auto schema =
      tenon::schema("Reverse", opsets(1, 1), domain("test"), input<float>("X"), output<float>("Y"));
  static constexpr auto shape = same_shape_as_input;

  struct Kernel {
    static void run(RunContext& /*context*/, In<float> x, Out<float> y) {
      std::reverse_copy(x.begin(), x.end(), y.begin());
    }
  };
};

struct WithReverse {
  static KernelTable table() {
    KernelTable all = Stock::table();
    all.add(Engine<Reverse>::table().entries());
    return all;
  }
};

// From x [n, 5] to y [n, 7]. One value passes through the custom operator, and also around it.
inline Graph split_network() {
  GraphBuilder graph;
  graph.opset("test", 1).input<float>("x", {"n", 5}).initializer("w", noise({5, 7})).output("y");
  graph.node("MatMul", {"x", "w"}, {"a"})
      .node({"Reverse", {"a"}, {"b"}, {}, "middle", "test"})
      .node("Sub", {"a", "b"}, {"c"})
      .node("Tanh", {"c"}, {"y"});
  return graph.build();
}

// Each node's provider, separated by spaces.
inline std::string placement_of(const Session& session) {
  std::string names;
  for (const NodeInfo& info : session.nodes()) append_item(names, info.provider, " ");
  return names;
}

struct CompileCounter final : Tracer {
  void record(const TraceSpan& span) override { count += span.category == "compile" ? 1 : 0; }

  std::atomic<int> count = 0;
};

// How many programs it takes to start a session with this cache and to run it, correctly.
inline int compiles_to_run(SessionBuilder<Stock> builder, const Graph& graph,
                           const std::string& cache) {
  const auto counter = std::make_shared<CompileCounter>();
  builder.tracer(counter).set(options::context_enable, true).set(options::context_file_path, cache);
  const Tensor x = noise({2, 3, 9, 9});
  expect_close(builder.build(graph).run({{"x", x}})[0], on_cpu(graph, x), rounding);
  return counter->count;
}

}  // namespace tenon::tests
