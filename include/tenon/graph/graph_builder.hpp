// The ONNX loader uses this builder too, so one set of rules applies to every graph.
#pragma once

#include <tenon/core/build.hpp>
#include <tenon/graph/graph.hpp>

namespace tenon::inline TENON_MODE {

// A node for `GraphBuilder`, with its inputs and outputs given by name.
struct NodeSpec {
  std::string op_type;
  std::vector<std::string> inputs;  // an empty name omits an optional argument
  std::vector<std::string> outputs;
  Attributes attributes{};
  std::string name{};
  std::string domain{};  // empty for ONNX's own
};

// Builds a `Graph` from named inputs, initializers, nodes and outputs, which may come in any order.
class GraphBuilder {
 public:
  // The opset of ONNX's own domain, unless `opset` names another.
  static constexpr Index default_opset = 21;

  GraphBuilder() { opset("", default_opset); }

  // Sets the graph's name.
  GraphBuilder& name(std::string name) {
    header_.name = std::move(name);
    return *this;
  }

  // Sets the ONNX IR version, which decides whether initializers can be overridden.
  GraphBuilder& ir_version(Index version) {
    header_.ir_version = version;
    return *this;
  }

  // Imports a version of a domain's operators. ONNX's own domain is "". Version 0 removes it.
  GraphBuilder& opset(std::string_view domain, Index version);

  // Adds an input. From IR 4 on, naming an initializer here makes it an overridable default.
  GraphBuilder& input(ValueInfo info) {
    inputs_.push_back(std::move(info));
    return *this;
  }

  // Adds an input of type T, as in `input<float>("x", {"batch", 3})`.
  template <ValueType T>
  GraphBuilder& input(std::string name, std::vector<Dimension> dimensions) {
    return input({std::move(name), type_of<T>, std::move(dimensions)});
  }

  // Adds a constant. The elements are copied, unless the tensor is moved in and shares them with no
  // other.
  GraphBuilder& initializer(std::string name, Tensor value) {
    initializers_.push_back(
        {std::move(name), value.exclusive() ? std::move(value) : value.clone()});
    return *this;
  }

  // Adds a node. A Constant node becomes an initializer.
  GraphBuilder& node(NodeSpec node) {
    nodes_.push_back(std::move(node));
    return *this;
  }

  // Adds an unnamed node of ONNX's own domain.
  GraphBuilder& node(std::string op_type, std::vector<std::string> inputs,
                     std::vector<std::string> outputs, Attributes attributes = {}) {
    return node({std::move(op_type), std::move(inputs), std::move(outputs), std::move(attributes)});
  }

  // Makes a value an output, and declares its type and dimensions.
  GraphBuilder& output(ValueInfo info) {
    outputs_.push_back(std::move(info));
    return *this;
  }

  // Makes a value an output. Its type is inferred.
  GraphBuilder& output(std::string name) { return output(ValueInfo{std::move(name)}); }

  // Checks the names, sorts the nodes and returns the graph. It leaves the builder empty.
  Graph build() {
    return detail::classified_as(ErrorCode::invalid_model, [&] { return assemble(false); });
  }

  // Builds the value of a graph attribute. Names that it does not define refer to the enclosing
  // graphs, whose IR version and opsets it runs with.
  std::shared_ptr<const Graph> build_subgraph() {
    return std::make_shared<const Graph>(assemble(true));
  }

 private:
  class Assembly;

  Graph assemble(bool nested);

  Graph header_;
  std::vector<ValueInfo> inputs_;
  std::vector<NamedTensor> initializers_;
  std::vector<NodeSpec> nodes_;
  std::vector<ValueInfo> outputs_;
};

}  // namespace tenon::inline TENON_MODE

#ifndef TENON_LINKED_ISAS
#include <tenon/graph/graph_builder.ipp>
#endif
