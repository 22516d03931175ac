// A language model scores every token of a prompt, but generation needs only the last one's scores.
#pragma once

#include <algorithm>
#include <tenon/graph/graph.hpp>
#include <utility>

namespace tenon {
namespace detail {

// Whether each row of the node's result comes from that row of its first input, and constants.
inline bool works_by_row(const Graph& graph, const Node& node) {
  const auto is_any = [&](std::initializer_list<std::string_view> names) {
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return node.is(name); });
  };
  if (node.inputs.empty() || node.inputs[0] == no_value) return false;
  if (is_any({"Cast", "Identity", "Tanh"}) ||
      (node.domain == "com.microsoft" && node.op_type == "MatMulNBits"))
    return true;
  ValueId other = node.input(1);
  // Tied weights are the embeddings, transposed.
  for (const Node& source : graph.nodes) {
    if (source.is("Transpose") && source.outputs == std::vector{other}) other = source.input(0);
  }
  if (other == no_value || !graph.values[other].is_constant()) return false;
  const Index rank = graph.values[other].initializer.shape().rank();
  return node.is("MatMul") ? rank == 2 : is_any({"Add", "Mul", "Div"}) && rank <= 1;
}

}  // namespace detail

// Makes an output of [..., tokens, scores] hold only the last token. The product that makes the
// scores then skips the others, which saves its time and their memory.
inline Graph keep_last_token(Graph graph, std::string_view output = "logits") {
  const auto named = std::find_if(graph.outputs.begin(), graph.outputs.end(),
                                  [&](ValueId id) { return graph.values[id].name == output; });
  if (named == graph.outputs.end()) fail("the model has no output ", Quoted{output});
  const ValueId scores = *named;
  const auto writer_of = [&](ValueId id) {
    return std::find_if(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
      return std::find(node.outputs.begin(), node.outputs.end(), id) != node.outputs.end();
    });
  };
  auto source = writer_of(scores);
  const std::vector<int> uses = graph.use_counts();
  if (source == graph.nodes.end() || uses[scores] > 1)
    fail("output ", Quoted{output}, " must be computed, and be read by nothing else");
  if (auto& dims = graph.values[scores].dimensions; dims && dims->size() >= 2) dims->end()[-2] = 1;

  auto reader = graph.nodes.end();
  while (source != graph.nodes.end() && source < reader && uses[source->outputs[0]] == 1 &&
         detail::works_by_row(graph, *source)) {
    reader = source;
    source =
        reader->op_type.starts_with("MatMul") ? graph.nodes.end() : writer_of(reader->inputs[0]);
  }
  const bool is_before_product =
      reader != graph.nodes.end() && reader->op_type.starts_with("MatMul");
  const ValueId between = graph.add_value({{text(output, "/tokens")}});
  const auto list = [&](std::string_view name, Index value) {
    return graph.add_value(
        {{text(output, "/", name), type_of<Index>}, Tensor::of<Index>({1}, {value})});
  };
  Node slice{.name = text(output, "/last_token"),
             .op_type = "Slice",
             .inputs = {between, list("starts", -1), list("ends", INT64_MAX), list("axes", -2)},
             .outputs = {scores},
             .opset = 13};
  if (is_before_product) {
    slice.inputs[0] = std::exchange(reader->inputs[0], between);
    slice.outputs = {between};
  } else {
    reader = writer_of(scores);
    std::replace(reader->outputs.begin(), reader->outputs.end(), scores, between);
    ++reader;
  }
  graph.nodes.insert(reader, std::move(slice));
  return graph;
}

}  // namespace tenon
