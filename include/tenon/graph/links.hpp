// Which node produces each value of a graph, and which read it.
#pragma once

#include <tenon/graph/editor.hpp>

namespace tenon::detail {

class Links {
 public:
  // The schema, if the node has one yet, tells which inputs are read only for their shapes.
  void add(NodeId id, const Node& node, const Schema* schema) {
    count(node, schema, 1);
    for (int i = 0; i < std::ssize(node.inputs) + std::ssize(node.captures); ++i) {
      if (operand(node, i) != no_value) values_[operand(node, i)].readers.push_back({id, i});
    }
    for (const ValueId output : node.outputs) {
      if (output != no_value) values_[output].producer = id;
    }
  }

  // The node's entries among the readers are left stale, since finding them could take quadratic
  // time.
  void remove(NodeId id, const Node& node, const Schema* schema) {
    count(node, schema, -1);
    for (const ValueId output : node.outputs) {
      if (output != no_value && values_[output].producer == id) values_[output].producer = no_node;
    }
  }

  void add_output(ValueId id) {
    ++values_[id].uses;
    values_[id].is_output = true;
  }

  void forward(std::span<Node> nodes, ValueId from, ValueId to) {
    for (const Reader reader : std::exchange(values_[from].readers, {})) {
      Node& node = nodes[reader.node];
      if (reader.position >= std::ssize(node.inputs) + std::ssize(node.captures)) continue;
      if (operand(node, reader.position) != from) continue;
      operand(node, reader.position) = to;
      values_[to].readers.push_back(reader);
    }
    values_[to].uses += std::exchange(values_[from].uses, 0);
    values_[to].shape_uses += std::exchange(values_[from].shape_uses, 0);
  }

  struct Reader {
    NodeId node;
    int position;  // among its inputs, and then its captures
  };
  struct OfValue {
    NodeId producer = no_node;
    int uses = 0;
    int shape_uses = 0;  // among the `uses`
    bool is_output = false;
    std::vector<Reader> readers{};  // some may be stale
  };
  const OfValue& operator[](ValueId id) const { return values_[id]; }
  void resize(std::size_t values) { values_.resize(values); }

 private:
  template <class AnyNode>
  static auto operand(AnyNode& node, Index position) -> decltype(node.inputs[0]) {
    const Index inputs = std::ssize(node.inputs);
    return position < inputs ? node.inputs[position] : node.captures[position - inputs];
  }

  void count(const Node& node, const Schema* schema, int change) {
    node.for_each_use([&](ValueId id) { values_[id].uses += change; });
    for (Index i = 0; schema != nullptr && i < std::ssize(node.inputs); ++i) {
      if (node.inputs[i] != no_value && schema->input(i).is(Arg::shape_only))
        values_[node.inputs[i]].shape_uses += change;
    }
  }

  std::vector<OfValue> values_;
};

}  // namespace tenon::detail
