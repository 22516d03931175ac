// What a graph pass works with. A pass may rewrite nodes, but must not change the graph's results.
#pragma once

#include <functional>
#include <tenon/graph/graph.hpp>
#include <tenon/kernel/schema.hpp>
#include <tenon/kernel/symbols.hpp>

namespace tenon {

// Identifies a node in a `GraphEditor`. Nodes keep their ids until the pass returns.
using NodeId = int;
// The `NodeId` that stands for no node.
inline constexpr NodeId no_node = -1;

// The interface through which a pass reads and rewrites a graph. Each edit finds the node's kernel
// and gives its outputs their types, or throws. References and pointers into the graph are valid
// only until the next edit.
class GraphEditor {
 public:
  virtual ~GraphEditor() = default;

  // The nodes that the pass began with, in order, and then those that it has inserted.
  virtual std::vector<NodeId> nodes() const = 0;
  virtual const Node& node(NodeId id) const = 0;
  virtual const Value& value(ValueId id) const = 0;
  // The opset version that applies to the node, or zero if its domain is not imported.
  virtual Index opset(const Node& node) const = 0;

  // Whether the node is still in the graph, and is this operator: "Relu", or "com.example.Blend".
  // It is false for an operator that the engine lists with `Replace`, so that no pass bypasses the
  // replacement.
  virtual bool is(NodeId id, std::string_view op_type) const = 0;

  // Whether the node's operator has the trait, and has not been replaced.
  virtual bool is(NodeId id, Trait trait) const = 0;
  // The node whose only output this is, or `no_node`.
  virtual NodeId producer(ValueId id) const = 0;
  // How often the value is read, by nodes or as an output of the graph.
  virtual int uses(ValueId id) const = 0;
  // The value's shape, which may hold symbols. There is none if the rank is unknown.
  virtual std::optional<Shape> shape(ValueId id) const = 0;
  // Whether the engine has a kernel for such a node, without casts. It is false for an ONNX
  // operator that the engine lists with `Replace`.
  virtual bool can_run(const Node& node) const = 0;

  // Adds a value. With an initializer it is a constant; otherwise the pass must also add a node
  // that produces it.
  virtual ValueId add_value(Value value) = 0;
  // Adds a node before another, or at the end if `before` is `no_node`.
  virtual NodeId insert(NodeId before, Node node) = 0;
  // Puts `node` in the place of another, under the same id.
  virtual void replace(NodeId id, Node node) = 0;
  // Removes a node. Whatever reads its outputs must be given another source.
  virtual void remove(NodeId id) = 0;
  // Makes the readers of `from` read `to`. If `from` is a graph output, does nothing and returns
  // false.
  virtual bool forward(ValueId from, ValueId to) = 0;
  // If nothing reads the value, removes it and the nodes that served only to compute it.
  virtual void prune(ValueId id) = 0;

  // The value's elements, or null unless it is a constant.
  const Tensor* constant(ValueId id) const {
    return id != no_value && value(id).is_constant() ? &value(id).initializer : nullptr;
  }
  // Whether the value is a constant with exactly one element.
  bool is_single_constant(ValueId id) const {
    return constant(id) != nullptr && constant(id)->size() == 1;
  }
  // The value's rank, if that is known.
  std::optional<Index> rank(ValueId id) const {
    const std::optional<Shape> known = shape(id);
    return known ? std::optional{known->rank()} : std::nullopt;
  }

  // Adds a constant, whose name is that of `reader`'s first output followed by `suffix`.
  ValueId add_constant(const Node& reader, std::string_view suffix, const Tensor& values) {
    return add_value({{text(value(reader.outputs[0]).name, suffix), values.type()}, values});
  }
};

// The points of the pipeline at which passes can be added.
enum class Phase : std::uint8_t {
  lowered,  // functions are expanded and constants folded; no kernel provider has taken nodes yet
  fused,    // patterns are fused; images are still channels-first
  last,     // after the layout changes and the fusion of epilogues
};

// A graph pass of your own. See `SessionBuilder::pass`.
struct Pass {
  std::string name;  // for traces and `graph.disable_passes`
  Phase phase;
  std::function<void(GraphEditor&)> rewrite;
};

}  // namespace tenon
