// Computes once what a graph computes several times. Exporters repeat shape arithmetic and masks in
// every layer, each time from constants of their own.
#pragma once

#include <tenon/graph/passes/pass.hpp>
#include <unordered_map>

namespace tenon::detail {

// Text that is the same only for interchangeable things.
class Fingerprint {
 public:
  template <class T>
  void add(std::span<const T> items) {
    const std::size_t size = items.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size);
    bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
  }

  // These return false for what is too large or too rich to compare.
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

inline void merge_duplicates(Graph& graph, const PassContext& context) {
  const std::vector<KernelMatch> matches = bind_graph(graph, context.table);
  Forwarding forwarding{graph};
  std::unordered_map<std::string, int> firsts;
  for (const ValueId id : graph.constant_initializers()) {
    Fingerprint print;
    if (!print.add(graph.values[id].initializer)) continue;
    const ValueId first = firsts.try_emplace(std::move(print.bytes), id).first->second;
    forwarding.replace({&id, 1}, {&first, 1});
  }
  firsts.clear();
  std::vector<bool> dropped(graph.nodes.size());
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    Node& node = graph.nodes[i];
    forwarding.apply(node);
    Fingerprint print;
    if (!context.is_standard(node, node.op_type) ||
        !can_run_early(node, matches[i].entry->schema) || !print.add(node))
      continue;
    const auto [first, is_new] = firsts.try_emplace(std::move(print.bytes), i);
    dropped[i] = !is_new && forwarding.replace(node.outputs, graph.nodes[first->second].outputs);
  }
  drop_nodes(graph, dropped);
}

}  // namespace tenon::detail
