// The types that make up a model in memory.
#pragma once

#include <optional>
#include <tenon/kernel/attributes.hpp>

namespace tenon {

// A position in `Graph::values`.
using ValueId = int;
// The `ValueId` of an omitted input or output.
inline constexpr ValueId no_value = -1;

// A declared dimension: fixed, or free with an optional name such as "batch".
struct Dimension {
  Dimension() = default;
  // A fixed dimension, or an unnamed free one if `size` is negative.
  template <std::integral Size>
  Dimension(Size size) : size{size < 0 ? -1 : static_cast<Index>(size)} {}
  Dimension(std::string name) : name{std::move(name)} {}
  Dimension(const char* name) : name{name} {}

  bool is_fixed() const { return size >= 0; }

  Index size = -1;  // -1 if the dimension is free
  std::string name;
};

// The name, type and declared dimensions of a value, such as a model's input.
struct ValueInfo {
  std::string name;
  DataType type{};                                     // undefined if not declared or inferred yet
  std::optional<std::vector<Dimension>> dimensions{};  // as declared; none if the rank is unknown

  // Whether the shape has the declared rank and fixed dimensions. Named dimensions are not checked.
  bool accepts(const Shape& shape) const {
    if (!dimensions || !type.is_tensor()) return true;
    return std::equal(
        shape.begin(), shape.end(), dimensions->begin(), dimensions->end(),
        [](Index size, const Dimension& dim) { return !dim.is_fixed() || dim.size == size; });
  }

  // The shape, if every dimension is fixed.
  std::optional<Shape> fixed_shape() const {
    if (!type.is_tensor()) return Shape{};
    if (!dimensions) return std::nullopt;
    Shape shape;
    for (const Dimension& dimension : *dimensions) {
      if (!dimension.is_fixed()) return std::nullopt;
      shape.push_back(dimension.size);
    }
    return shape;
  }
};

// The type and dimensions as text, such as "float32[batch, 3, ?]".
inline std::string describe_type(const ValueInfo& info) {
  if (!info.dimensions || !info.type.is_tensor()) return text(info.type);
  std::string list;
  for (const Dimension& dimension : *info.dimensions) {
    append_item(list, dimension.is_fixed()     ? text(dimension.size)
                      : dimension.name.empty() ? "?"
                                               : printable(dimension.name));
  }
  return text(info.type, "[", list, "]");
}

// A value of a graph: an input, an initializer or a node's output.
struct Value : ValueInfo {
  Tensor initializer{};  // undefined unless the value is a constant or has a default
  // The initializer is only a default, so nothing may fold, fuse or pack it.
  bool overridable = false;

  // Whether the value has an initializer that cannot be overridden.
  bool is_constant() const { return initializer.defined() && !overridable; }

  // The name, type and dimensions. A constant's dimensions are those of its initializer.
  ValueInfo info() const {
    const Shape& shape = initializer.shape();
    return {name, type,
            is_constant() ? std::vector<Dimension>(shape.begin(), shape.end()) : dimensions};
  }
};

namespace detail {

class PartStep;

// Splits "com.example.Blend" into its domain and its operator.
inline std::pair<std::string_view, std::string_view> split_operator(std::string_view qualified) {
  const std::size_t start = qualified.rfind('.') + 1;
  return {qualified.substr(0, std::max<std::size_t>(start, 1) - 1), qualified.substr(start)};
}

}  // namespace detail

// One use of an operator in a graph.
struct Node {
  std::string name{};
  std::string domain{};  // empty for ONNX's own
  std::string op_type;
  std::vector<ValueId> inputs;  // `no_value` where omitted
  std::vector<ValueId> outputs;
  Attributes attributes{};
  // The values of this graph that its subgraphs capture, in the order of the attributes and of each
  // subgraph's `captures`.
  std::vector<ValueId> captures{};
  // Where the node stood in the model, for messages about one that has no name.
  Index position = 0;
  // A node from a function's body has an opset of its own. Zero is the graph's.
  Index opset = 0;
  // The model's operator, if this node is only a part of what it expands to.
  std::string expanded_from{};
  // Pointwise nodes that have joined this one's epilogue, without their inputs and outputs.
  std::vector<Node> epilogue{};
  // Null unless the node stands for a part of the graph that a provider has taken.
  std::shared_ptr<const detail::PartStep> part{};

  // The input at position `i`, or `no_value` if the node has fewer.
  ValueId input(Index i) const { return i < std::ssize(inputs) ? inputs[i] : no_value; }

  // Whether the node has this attribute.
  bool has(std::string_view attribute) const {
    return find_attribute(attributes, attribute) != nullptr;
  }
  // Removes an attribute, if the node has it.
  void erase(std::string_view attribute) {
    std::erase_if(attributes, [&](const Attribute& old) { return old.name == attribute; });
  }
  // Adds an attribute, in place of any with the same name.
  void set(Attribute attribute) {
    erase(attribute.name);
    attributes.push_back(std::move(attribute));
  }

  // Sets the domain and the operator. An operator outside ONNX's domain is named as in
  // "com.example.Blend".
  void set_operator(std::string_view qualified) {
    const auto [its_domain, its_type] = detail::split_operator(qualified);
    if (its_domain != domain) opset = 0;
    domain = its_domain;
    op_type = its_type;
  }

  // Whether the node is this operator of ONNX's own domain.
  bool is(std::string_view onnx_operator) const {
    return domain.empty() && op_type == onnx_operator;
  }

  // Calls `visit(id)` for each value that the node reads: its inputs, and then its captures.
  template <class Visit>
  void for_each_use(const Visit& visit) const {
    for (const ValueId id : inputs) {
      if (id != no_value) visit(id);
    }
    for (const ValueId id : captures) visit(id);
  }
};

namespace detail {

inline std::string name_or_number(const std::string& name, Index position) {
  return name.empty() ? text("#", position) : name;
}

// How a message names a node.
inline std::string node_label(std::string_view name, Index position, std::string_view domain,
                              std::string_view op_type, std::string_view expanded_from = {}) {
  const std::string type = text(expanded_from, expanded_from.empty() ? "" : ", in its ", domain,
                                domain.empty() ? "" : ".", op_type);
  return text("node ", name.empty() ? text("#", position) : text(Quoted{name}), " (",
              printable(type), ")");
}

inline std::string node_label(const Node& node) {
  return node_label(node.name, node.position, node.domain, node.op_type, node.expanded_from);
}

}  // namespace detail

// The version of one domain's operators that a graph uses.
struct OpsetImport {
  std::string domain;
  Index version;
};

// The descriptive fields of an ONNX model.
struct ModelInfo {
  std::string producer;
  std::string domain;
  std::string description;
  std::string graph_description;
  Index version = 0;
};

// A model, or a subgraph of one, in memory. Make one with `GraphBuilder` or `load_onnx`.
class Graph {
 public:
  // From this IR version on, an initializer that is listed as an input can be overridden.
  static constexpr Index first_overridable_ir = 4;

  std::string name;
  Index ir_version = 10;
  std::vector<OpsetImport> opsets;
  std::vector<std::pair<std::string, std::string>> metadata;  // a model's own keys and values
  ModelInfo about;
  std::vector<Value> values;
  std::vector<Node> nodes;      // each after the nodes that it reads from
  std::vector<ValueId> inputs;  // what can be fed: required inputs and overridable initializers
  std::vector<ValueId> outputs;
  std::vector<ValueId> captures;  // in a subgraph, the values that an enclosing graph defines

  // The imported opset version of a domain, or zero if it is not imported.
  Index opset(std::string_view domain) const {
    for (const OpsetImport& import : opsets) {
      if (import.domain == domain) return import.version;
    }
    return 0;
  }

  ValueId add_value(Value value) {
    values.push_back(std::move(value));
    return static_cast<ValueId>(values.size() - 1);
  }

  // The inputs that have no default.
  std::vector<ValueId> required_inputs() const { return inputs_where(false); }
  // The inputs that have a default.
  std::vector<ValueId> overridable_initializers() const { return inputs_where(true); }

  // The initializers that cannot be fed.
  std::vector<ValueId> constant_initializers() const {
    std::vector<ValueId> found;
    for (ValueId id = 0; id < std::ssize(values); ++id) {
      if (values[id].is_constant()) found.push_back(id);
    }
    return found;
  }

  // The inputs as an ONNX file lists them. Below IR 4 that includes every initializer.
  std::vector<ValueId> listed_inputs() const {
    std::vector<ValueId> listed = inputs;
    if (ir_version >= first_overridable_ir) return listed;
    for (const ValueId id : constant_initializers()) listed.push_back(id);
    return listed;
  }

  // How often each value is read, by nodes or as an output.
  std::vector<int> use_counts() const {
    std::vector<int> counts(values.size());
    for (const Node& node : nodes) node.for_each_use([&](ValueId id) { ++counts[id]; });
    for (const ValueId id : outputs) ++counts[id];
    return counts;
  }

 private:
  std::vector<ValueId> inputs_where(bool overridable) const {
    std::vector<ValueId> found;
    for (const ValueId id : inputs) {
      if (values[id].overridable == overridable) found.push_back(id);
    }
    return found;
  }
};

// The graph that an attribute holds, or null.
inline const Graph* subgraph_in(const Attribute& attribute) {
  const auto* graph = std::get_if<std::shared_ptr<const Graph>>(&attribute.value);
  return graph == nullptr ? nullptr : graph->get();
}

}  // namespace tenon
