// Tells one model from another, for a cache.
#pragma once

#include <tenon/core/checksum.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

class GraphChecksum {
 public:
  std::uint64_t value() const { return checksum_.value(); }

  void add(std::string_view words) {
    add(words.size());
    checksum_.add(words);
  }

  void add(const Graph& graph) {
    for (const OpsetImport& import : graph.opsets) add_all(import.domain, import.version);
    for (const Value& value : graph.values)
      add_all(value.name, describe_type(value), value.overridable, value.initializer);
    for (const Node& node : graph.nodes) {
      add_all(node.domain, node.op_type, node.inputs, node.outputs, node.captures);
      for (const Attribute& attribute : node.attributes) {
        add(attribute.name);
        std::visit([this](const auto& value) { this->add(value); }, attribute.value);
      }
    }
    add_all(graph.inputs, graph.outputs);
  }

 private:
  template <class... Parts>
  void add_all(const Parts&... parts) {
    (add(parts), ...);
  }

  template <class Number>
    requires std::is_arithmetic_v<Number>
  void add(Number number) {
    checksum_.add({reinterpret_cast<const char*>(&number), sizeof number});
  }

  template <class Item>
  void add(const std::vector<Item>& list) {
    add(list.size());
    for (const Item& item : list) add(item);
  }

  void add(const Tensor& tensor) {
    add(text(tensor));
    if (!tensor.type().is_tensor()) return add(tensor.items());
    if (!tensor.type().is_plain()) return add(tensor.to_vector<std::string>());
    add(std::string_view{static_cast<const char*>(tensor.data()),
                         static_cast<std::size_t>(tensor.bytes())});
  }

  void add(const std::shared_ptr<const Graph>& graph) {
    if (graph != nullptr) add(*graph);
  }
  void add(TypeValue value) { add(text(value.type)); }

  Checksum checksum_;
};

}  // namespace tenon::detail
