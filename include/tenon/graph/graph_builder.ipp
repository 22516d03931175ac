#pragma once

#include <tenon/graph/graph_builder.hpp>
#include <tenon/graph/sort_nodes.hpp>
#include <unordered_map>
#include <utility>

namespace tenon::detail {

// ONNX's documents also spell the default domain "ai.onnx".
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? std::string_view{} : domain;
}

inline Tensor value_of_constant_node(const Attributes& attributes) {
  if (attributes.size() != 1) fail("expected exactly one attribute, found ", attributes.size());
  const Attribute& attribute = attributes[0];
  constexpr std::array<std::string_view, 7> names{"value_int",    "value_float", "value_string",
                                                  "value",        "value_ints",  "value_floats",
                                                  "value_strings"};
  const std::size_t kind = attribute.value.index();
  const bool is_sparse =
      attribute.name == "sparse_value" && attribute.type() == AttributeType::tensor;
  if (kind >= names.size() || (attribute.name != names[kind] && !is_sparse)) {
    fail("attribute ", Quoted{attribute.name}, " cannot hold ", attribute.type());
  }
  return std::visit(
      []<class T>(const T& value) -> Tensor {
        if constexpr (std::same_as<T, Tensor>) {
          return value;
        } else if constexpr (ValueType<T>) {
          return Tensor::scalar(value);
        } else if constexpr (requires { value.size(); }) {
          return Tensor::of({std::ssize(value)}, value);
        } else {
          return {};
        }
      },
      attribute.value);
}

}  // namespace tenon::detail

namespace tenon::inline TENON_MODE {

// Turns names into value numbers: first every definition, then every use.
class GraphBuilder::Assembly {
 public:
  Assembly(Graph& graph, std::size_t names, bool nested) : graph_{graph}, nested_{nested} {
    ids_.reserve(names);
    graph_.values.reserve(names);
  }

  void define_initializer(NamedTensor initializer) {
    const Tensor& tensor = initializer.tensor;
    if (!tensor.defined()) fail("initializer ", Quoted{initializer.name}, " has no value");
    define({{std::move(initializer.name), tensor.type()}, tensor});
  }

  void define_input(ValueInfo info) {
    const auto found = ids_.find(info.name);
    if (found == ids_.end() || !graph_.values[found->second].is_constant()) {
      if (!info.type.defined() && !nested_)
        fail("input ", Quoted{info.name}, " has no supported type");
      graph_.inputs.push_back(define({std::move(info)}));
      return;
    }
    // Below IR 4 every initializer had to be listed, so the listing says nothing. Whether a
    // subgraph's input is fed depends on its node.
    if (graph_.ir_version < Graph::first_overridable_ir && !nested_) return;
    Value& value = graph_.values[found->second];
    if (!info.type.defined()) info.type = value.type;
    if (info.type != value.type || !info.accepts(value.initializer.shape())) {
      fail("input ", Quoted{info.name}, " is declared as ", describe_type(info),
           ", but its initializer is ", value.initializer);
    }
    value.dimensions = std::move(info.dimensions);
    value.overridable = true;
    graph_.inputs.push_back(found->second);
  }

  // Returns whether the node is kept, and so needs `link_node`.
  bool define_node(NodeSpec& spec, Index position) {
    Node node{std::move(spec.name),
              std::string{detail::canonical_domain(spec.domain)},
              std::move(spec.op_type),
              {},
              {},
              std::move(spec.attributes),
              {},
              position};
    try {
      for (Attribute& attribute : node.attributes) {
        Tensor* tensor = std::get_if<Tensor>(&attribute.value);
        if (tensor != nullptr && !tensor->exclusive()) *tensor = tensor->clone();
      }
      if (node.is("Constant")) {
        if (!spec.inputs.empty() || spec.outputs.size() != 1)
          fail("expected no input and one output");
        define_initializer(
            {std::move(spec.outputs[0]), detail::value_of_constant_node(node.attributes)});
        return false;
      }
      for (std::string& name : spec.outputs)
        node.outputs.push_back(name.empty() ? no_value : define({{std::move(name)}}));
    } catch (...) {
      detail::rethrow_in(detail::node_label(node));
    }
    graph_.nodes.push_back(std::move(node));
    return true;
  }

  void link_node(Node& node, const std::vector<std::string>& inputs) {
    try {
      for (const std::string& name : inputs)
        node.inputs.push_back(name.empty() ? no_value : use(name));
      for (const Attribute& attribute : node.attributes) {
        const Graph* subgraph = subgraph_in(attribute);
        if (subgraph == nullptr) continue;
        for (const ValueId id : subgraph->captures)
          node.captures.push_back(use(subgraph->values[id].name));
      }
    } catch (...) {
      detail::rethrow_in(detail::node_label(node));
    }
  }

  void link_output(ValueInfo info) {
    const ValueId id = use(info.name);
    Value& value = graph_.values[id];
    if (!value.type.defined()) value = {std::move(info)};
    graph_.outputs.push_back(id);
  }

 private:
  ValueId define(Value value) {
    if (value.name.empty()) fail("an input or initializer has no name");
    if (!ids_.emplace(value.name, static_cast<ValueId>(graph_.values.size())).second) {
      fail("the name ", Quoted{value.name}, " is defined twice");
    }
    return graph_.add_value(std::move(value));
  }

  ValueId use(const std::string& name) {
    if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
    if (!nested_) fail(Quoted{name}, " is not an input, an initializer or a node's output");
    return graph_.captures.emplace_back(define({{name}}));
  }

  Graph& graph_;
  bool nested_;
  std::unordered_map<std::string, ValueId> ids_;
};

TENON_DEFINE GraphBuilder& GraphBuilder::opset(std::string_view domain, Index version) {
  domain = detail::canonical_domain(domain);
  std::erase_if(header_.opsets, [&](const OpsetImport& import) { return import.domain == domain; });
  if (version > 0) header_.opsets.push_back({std::string{domain}, version});
  // The list is searched for every node.
  constexpr std::size_t most_domains = 1000;
  if (header_.opsets.size() > most_domains)
    fail("expected opsets of at most ", most_domains, " domains, found more");
  return *this;
}

TENON_DEFINE Graph GraphBuilder::assemble(bool nested) {
  GraphBuilder parts = std::exchange(*this, {});
  Graph graph = std::move(parts.header_);
  Assembly assembly{graph, parts.inputs_.size() + parts.initializers_.size() + parts.nodes_.size(),
                    nested};
  for (NamedTensor& initializer : parts.initializers_)
    assembly.define_initializer(std::move(initializer));
  for (ValueInfo& input : parts.inputs_) assembly.define_input(std::move(input));
  std::vector<const NodeSpec*> kept;
  graph.nodes.reserve(parts.nodes_.size());
  for (Index i = 0; i < std::ssize(parts.nodes_); ++i) {
    if (assembly.define_node(parts.nodes_[i], i)) kept.push_back(&parts.nodes_[i]);
  }
  for (std::size_t i = 0; i < kept.size(); ++i) assembly.link_node(graph.nodes[i], kept[i]->inputs);
  try {
    for (ValueInfo& output : parts.outputs_) assembly.link_output(std::move(output));
  } catch (...) {
    detail::rethrow_in("graph output");
  }
  detail::sort_nodes(graph);
  return graph;
}

}  // namespace tenon::inline TENON_MODE
