// Computes once what a graph computes several times. Exporters repeat shape arithmetic and masks in
// every layer, each time from constants of their own.
#pragma once

#include <tenon/graph/bound_graph.hpp>
#include <tenon/graph/pipeline_settings.hpp>
#include <unordered_map>

namespace tenon::detail {

// A byte string that is equal only for interchangeable tensors or nodes.
class Fingerprint {
 public:
  template <class T>
  void add(std::span<const T> items) {
    const std::size_t size = items.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
  }

  // These return false for a value that is too large to compare, or of an unsupported kind.
  bool add(const Tensor& tensor) {
    constexpr Index most_bytes = 128;
    if (!tensor.type().is_plain() || tensor.bytes() > most_bytes) return false;
    bytes += static_cast<char>(tensor.type().element);
    add(tensor.shape().dims());
    add(std::span{static_cast<const char*>(tensor.data()),
                  static_cast<std::size_t>(tensor.bytes())});
    return true;
  }

  bool add(const Node& node) {
    add<char>(node.op_type);
    add<Index>({&node.opset, 1});
    add<ValueId>(node.inputs);
    for (const Attribute& attribute : node.attributes) {
      add<char>(attribute.name);
      if (const auto* integer = std::get_if<Index>(&attribute.value)) {
        add<Index>({integer, 1});
      } else if (const auto* real = std::get_if<float>(&attribute.value)) {
        add<float>({real, 1});
      } else if (const auto* integers = std::get_if<std::vector<Index>>(&attribute.value)) {
        add<Index>(*integers);
      } else if (const auto* tensor = std::get_if<Tensor>(&attribute.value);
                 tensor == nullptr || !add(*tensor)) {
        return false;
      }
    }
    return true;
  }

  std::string bytes;
};

// It does nothing if one of the outputs is omitted, or is an output of the graph.
inline void merge_into(BoundGraph& graph, NodeId duplicate, NodeId first) {
  const std::vector<ValueId>& from = graph.node(duplicate).outputs;
  const std::vector<ValueId>& to = graph.node(first).outputs;
  const auto can_forward = [&](ValueId a, ValueId b) {
    return a != no_value && b != no_value && !graph.links(a).is_output;
  };
  if (!std::equal(from.begin(), from.end(), to.begin(), to.end(), can_forward)) return;
  for (std::size_t i = 0; i < from.size(); ++i) graph.forward(from[i], to[i]);
  graph.remove(duplicate);
}

inline void merge_duplicates(BoundGraph& graph, const Pipeline& /*pipeline*/) {
  std::unordered_map<std::string, int> firsts;
  for (const ValueId id : graph.graph().constant_initializers()) {
    Fingerprint print;
    if (print.add(graph.value(id).initializer))
      graph.forward(id, firsts.try_emplace(std::move(print.bytes), id).first->second);
  }
  firsts.clear();
  for (const NodeId id : graph.nodes()) {
    const Node& node = graph.node(id);
    Fingerprint print;
    if (!graph.is(id, node.op_type) || !can_run_early(node, graph.schema(id)) || !print.add(node))
      continue;
    const auto [first, is_new] = firsts.try_emplace(std::move(print.bytes), id);
    if (!is_new) merge_into(graph, id, first->second);
  }
}

}  // namespace tenon::detail
