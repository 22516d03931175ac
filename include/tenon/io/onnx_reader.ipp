// ModelProto to Graph.
#pragma once

#include <tenon/graph/graph_builder.hpp>
#include <tenon/io/onnx_functions.ipp>
#include <tenon/io/onnx_tensors.ipp>
#include <unordered_map>

namespace tenon::detail {

// The type is left undefined if tenon has none like it.
inline ValueInfo value_info_from(const std::string& name, const tenon_onnx::TypeProto& proto) {
  ValueInfo info{name};
  if (proto.has_optional_type() || proto.has_sequence_type()) {
    const bool is_optional = proto.has_optional_type();
    info = value_info_from(
        name, is_optional ? proto.optional_type().elem_type() : proto.sequence_type().elem_type());
    if (info.type.defined())
      info.type = is_optional ? info.type.in_optional() : info.type.in_sequence();
    return info;
  }
  if (proto.has_map_type()) {
    const DataType value = value_info_from(name, proto.map_type().value_type()).type;
    const bool by_string = proto.map_type().key_type() == tenon_onnx::TensorProto::STRING;
    if (value.defined() && value.is_tensor())
      info.type = {value.element, by_string ? Container::string_map : Container::int_map};
    return info;
  }
  const auto& tensor = proto.tensor_type();
  if (tensor.elem_type() <= 0 || tensor.elem_type() >= std::ssize(element_facts)) return info;
  info.type = element_type_from_onnx(tensor.elem_type());
  if (!tensor.has_shape()) return info;
  info.dimensions.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    info.dimensions->push_back(dim.has_dim_value() ? Dimension{dim.dim_value()}
                                                   : Dimension{dim.dim_param()});
  }
  return info;
}

class OnnxReader {
 public:
  OnnxReader(Index ir_version, ExternalFiles external)
      : ir_version_{ir_version}, external_{std::move(external)} {}

  // Moves the raw data out of the message's tensors as it reads them.
  GraphBuilder read(tenon_onnx::GraphProto& proto) const {
    GraphBuilder builder;
    builder.name(proto.name()).ir_version(ir_version_);
    // If initializers share a name, the last one counts, as in ONNX Runtime.
    std::unordered_map<std::string_view, const void*> last;
    for (const auto& tensor : proto.initializer()) last[tensor.name()] = &tensor;
    for (auto& tensor : *proto.mutable_initializer()) {
      if (last[tensor.name()] == &tensor) add_initializer(builder, tensor.name(), tensor);
    }
    for (auto& sparse : *proto.mutable_sparse_initializer())
      add_initializer(builder, sparse.values().name(), sparse);
    for (const auto& input : proto.input())
      builder.input(value_info_from(input.name(), input.type()));
    for (const auto& output : proto.output())
      builder.output(value_info_from(output.name(), output.type()));
    for (int i = 0; i < proto.node_size(); ++i) builder.node(read_node(*proto.mutable_node(i), i));
    return builder;
  }

 private:
  template <class Proto>
  void add_initializer(GraphBuilder& builder, const std::string& name, Proto& proto) const {
    try {
      builder.initializer(name, tensor_from(proto, external_));
    } catch (...) {
      rethrow_in(text("initializer ", Quoted{name}));
    }
  }

  NodeSpec read_node(tenon_onnx::NodeProto& proto, Index position) const {
    NodeSpec node{proto.op_type(),
                  {proto.input().begin(), proto.input().end()},
                  {proto.output().begin(), proto.output().end()},
                  {},
                  proto.name(),
                  proto.domain()};
    for (auto& attribute : *proto.mutable_attribute()) {
      // ONNX leaves such names to tools, for their own notes.
      if (attribute.name().starts_with("__")) continue;
      try {
        node.attributes.emplace_back(attribute.name(), read_value(attribute));
      } catch (...) {
        rethrow_in(text(node_label(node.name, position, node.domain, node.op_type), ", attribute ",
                        Quoted{attribute.name()}));
      }
    }
    return node;
  }

  Attribute::Value read_value(tenon_onnx::AttributeProto& proto) const {
    using Proto = tenon_onnx::AttributeProto;
    switch (proto.type()) {
      case Proto::INT: return Index{proto.i()};
      case Proto::FLOAT: return proto.f();
      case Proto::STRING: return proto.s();
      case Proto::TENSOR: return tensor_from(*proto.mutable_t(), external_);
      case Proto::SPARSE_TENSOR: return tensor_from(*proto.mutable_sparse_tensor(), external_);
      case Proto::INTS: return std::vector<Index>(proto.ints().begin(), proto.ints().end());
      case Proto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case Proto::STRINGS:
        return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      case Proto::GRAPH: return read(*proto.mutable_g()).build_subgraph();
      case Proto::TYPE_PROTO: return TypeValue{value_info_from("", proto.tp()).type};
      default:
        fail(ErrorCode::unsupported, "attributes of type ", Proto::AttributeType_Name(proto.type()),
             " are not supported");
    }
  }

  Index ir_version_;
  ExternalFiles external_;
};

// The model's functions are expanded already.
inline Graph graph_from(tenon_onnx::ModelProto& model, const ExternalFiles& external) {
  GraphBuilder builder = OnnxReader{model.ir_version(), external}.read(*model.mutable_graph());
  // Before IR 3 there were no imports, and only opset 1.
  builder.opset("", model.ir_version() < 3 ? 1 : 0);
  // A function may import a domain that the model does not. The first such function sets the
  // version, which the other functions must also work with.
  for (int i = model.functions_size(); i-- > 0;) {
    for (const auto& import : model.functions(i).opset_import())
      builder.opset(import.domain(), import.version());
  }
  for (const auto& import : model.opset_import()) builder.opset(import.domain(), import.version());
  Graph graph = builder.build();
  graph.about = {model.producer_name(), model.domain(), model.doc_string(),
                 model.graph().doc_string(), model.model_version()};
  for (const auto& entry : model.metadata_props())
    graph.metadata.emplace_back(entry.key(), entry.value());
  return graph;
}

}  // namespace tenon::detail
