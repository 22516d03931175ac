// What a pass sees of a graph. A pass rewrites nodes, and leaves the outputs as they were.
#pragma once

#include <functional>
#include <tenon/graph/graph.hpp>
#include <tenon/kernel/schema.hpp>
#include <tenon/kernel/symbols.hpp>

namespace tenon {

// Nodes keep their numbers until the pass returns.
using NodeId = int;
inline constexpr NodeId no_node = -1;

// Each edit finds the node's kernel and gives its outputs their types, or throws. References and
// pointers into the graph are good only until the next edit.
class GraphEditor {
 public:
  virtual ~GraphEditor() = default;

  // The nodes that the pass began with, in order, and then those that it has inserted.
  virtual std::vector<NodeId> nodes() const = 0;
  virtual const Node& node(NodeId id) const = 0;
  virtual const Value& value(ValueId id) const = 0;
  virtual Index opset(const Node& node) const = 0;

  // Whether the node is still there, and is this operator: "Relu", or "com.example.Blend". It is
  // false for an operator that the engine has replaced, since that must reach its own kernel.
  virtual bool is(NodeId id, std::string_view op_type) const = 0;

  // Whether the node's operator has the trait, and has not been replaced.
  virtual bool is(NodeId id, Trait trait) const = 0;
  // The node whose only output this is, or `no_node`.
  virtual NodeId producer(ValueId id) const = 0;
  // How often the value is read, by nodes or as an output of the graph.
  virtual int uses(ValueId id) const = 0;
  // It may hold symbols. There is none if the rank is unknown.
  virtual std::optional<Shape> shape(ValueId id) const = 0;
  // Whether the engine has a built-in kernel, or one of an operator of its own, for such a node.
  virtual bool can_run(const Node& node) const = 0;

  // With an initializer it is a constant. Otherwise a node must come to produce it.
  virtual ValueId add_value(Value value) = 0;
  // Before a node, or with `no_node` at the end.
  virtual NodeId insert(NodeId before, Node node) = 0;
  virtual void replace(NodeId id, Node node) = 0;
  virtual void remove(NodeId id) = 0;
  // Makes the readers of `from` read `to`. It returns false, and does nothing, for a graph output.
  virtual bool forward(ValueId from, ValueId to) = 0;
  // If nothing reads the value, frees it along with all that served only to compute it.
  virtual void prune(ValueId id) = 0;

  // Null unless the value is a constant.
  const Tensor* constant(ValueId id) const {
    return id != no_value && value(id).is_constant() ? &value(id).initializer : nullptr;
  }
  bool is_single_constant(ValueId id) const {
    return constant(id) != nullptr && constant(id)->size() == 1;
  }
  std::optional<Index> rank(ValueId id) const {
    const std::optional<Shape> known = shape(id);
    return known ? std::optional{known->rank()} : std::nullopt;
  }

  // It is named after the node's first output.
  ValueId add_constant(const Node& reader, std::string_view suffix, const Tensor& values) {
    return add_value({{text(value(reader.outputs[0]).name, suffix), values.type()}, values});
  }
};

// The points of the pipeline at which passes can be added.
enum class Phase : std::uint8_t {
  lowered,  // functions are expanded and constants folded; no kernel provider has taken nodes yet
  fused,    // patterns are fused; images are still channels-first
  last,
};

struct Pass {
  std::string name;  // for traces and `graph.disable_passes`
  Phase phase;
  std::function<void(GraphEditor&)> rewrite;
};

}  // namespace tenon
