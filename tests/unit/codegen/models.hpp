// The graphs that write_models.cpp compiles at build time, and that the tests also give to
// sessions.
#pragma once

#include "support.hpp"

namespace tenon::tests {

// Packed weights, a layout change, fusions, scratch and folded shape arithmetic.
inline Graph vision_graph() {
  GraphBuilder graph;
  graph.input<float>("image", {"batch", 3, 17, 15}).output("scores");
  graph.initializer("w1", noise({20, 3, 3, 3}, 1)).initializer("b1", noise({20}, 2));
  graph.initializer("w2", noise({20, 20, 3, 3}, 3)).initializer("w3", noise({20 * 8 * 7, 5}, 4));
  graph.initializer("rest", list({-1}));
  graph.node("Conv", {"image", "w1", "b1"}, {"a"}, {{"pads", Position{1, 1, 1, 1}}});
  graph.node("Relu", {"a"}, {"b"}).node("Conv", {"b", "w2"}, {"c"}, {{"auto_pad", "SAME_UPPER"}});
  graph.node("Add", {"c", "b"}, {"sum"}).node("Elu", {"sum"}, {"bent"}, {{"alpha", 0.5F}});
  graph.node("Tanh", {"bent"}, {"d"});
  graph.node("MaxPool", {"d"}, {"e"},
             {{"kernel_shape", Position{2, 2}}, {"strides", Position{2, 2}}});
  graph.node("Shape", {"e"}, {"batch"}, {{"end", 1}});
  graph.node("Concat", {"batch", "rest"}, {"rows"}, {{"axis", 0}});
  return graph.node("Reshape", {"e", "rows"}, {"f"})
      .node("MatMul", {"f", "w3"}, {"scores"})
      .build();
}

// next = tanh(total * decay + x), where the caller may override decay.
inline Graph stream_graph() {
  GraphBuilder graph;
  graph.input<float>("x", {3}).input<float>("total", {3}).input<float>("decay", {});
  graph.initializer("decay", floats({}, {0.5})).node("Mul", {"total", "decay"}, {"kept"});
  graph.node("Add", {"kept", "x"}, {"sum"}).node("Tanh", {"sum"}, {"next"});
  return graph.node("Neg", {"next"}, {"y"}).output("y").output("next").build();
}

// Views of a port and of the arena, with offsets and strides.
inline Graph viewing_graph() {
  GraphBuilder graph;
  graph.input<float>("x", {3, 4, 6}).output("y");
  graph.node("Split", {"x"}, {"q", "k", "v"}, {{"axis", 0}, {"num_outputs", 3}})
      .node("Neg", {"k"}, {"n"});
  graph.node("Transpose", {"n"}, {"t"}, {{"perm", {0, 2, 1}}}).node("MatMul", {"q", "t"}, {"s"});
  return graph.node("Softmax", {"s"}, {"p"}).node("MatMul", {"p", "v"}, {"y"}).build();
}

// A chain that runs in bands, and a Concat that its inputs are written into.
inline Graph banded_graph() {
  GraphBuilder graph;
  graph.input<float>("image", {1, 3, 141, 130}).output("y");
  graph.initializer("w1", noise({24, 3, 1, 1}, 1)).initializer("w2", noise({24, 1, 3, 3}, 2));
  graph.initializer("w3", noise({4, 24, 1, 1}, 3)).initializer("w4", noise({5, 4, 1, 1}, 4));
  graph.initializer("w5", noise({5, 4, 1, 1}, 5));
  graph.node("Conv", {"image", "w1"}, {"a"}).node("Relu", {"a"}, {"b"});
  graph.node("Conv", {"b", "w2"}, {"c"}, {{"group", 24}, {"auto_pad", "SAME_UPPER"}});
  graph.node("Conv", {"c", "w3"}, {"d"})
      .node("Conv", {"d", "w4"}, {"e"})
      .node("Conv", {"d", "w5"}, {"f"});
  graph.node("Concat", {"e", "f"}, {"g"}, {{"axis", 1}});
  return graph.node("GlobalAveragePool", {"g"}, {"y"}).build();
}

// Names that would be code if they were pasted in, and outputs that no node writes.
inline Graph awkward_graph() {
  const std::string quote = "x\"); }\n#error */ \\";
  GraphBuilder graph;
  graph.input<float>(quote, {2}).input<Index>("class", {1}).input<float>("Class", {0});
  graph.initializer("@name@", floats({2}, {nan, -inf}));
  graph.node({"Gather", {quote, "class"}, {"1/\xc3\xa9"}, {}, "\"node\"\n?\?/"});
  graph.node("Identity", {"1/\xc3\xa9"}, {"copy"}).node("Greater", {quote, "@name@"}, {"flags"});
  graph.output("1/\xc3\xa9").output("copy").output(quote).output("@name@").output("flags");
  return graph.output("Class").build();
}

}  // namespace tenon::tests
