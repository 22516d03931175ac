// Graph to ModelProto.
#pragma once

#include <set>
#include <tenon/core/build.hpp>
#include <tenon/graph/graph.hpp>
#include <tenon/io/onnx_tensors.ipp>

namespace tenon::detail {

// Weights that go to a file beside the model's.
struct ExternalData {
  static constexpr Index least_bytes = 1024;

  void add(const Tensor& tensor, const std::string& name, tenon_onnx::TensorProto& proto) {
    static constexpr std::array<char, buffer_alignment> padding{};
    describe_tensor(tensor, name, proto);
    proto.set_data_location(tenon_onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", file}, std::pair{"offset", text(size)},
                                     std::pair{"length", text(tensor.bytes())}}) {
      auto& entry = *proto.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    const Index padded = round_up(tensor.bytes(), buffer_alignment);
    pieces.push_back(bytes_of(tensor));
    pieces.emplace_back(padding.data(), padded - tensor.bytes());
    size += padded;
  }

  std::string file;
  std::vector<std::string_view> pieces{};
  Index size = 0;
};

inline Index stored_bytes(const Graph& graph) {
  Index bytes = 0;
  for (const Value& value : graph.values) bytes += value.initializer.bytes();
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      if (const Graph* subgraph = subgraph_in(attribute)) bytes += stored_bytes(*subgraph);
    }
  }
  return bytes;
}

inline void write_type(ValueInfo value, tenon_onnx::TypeProto* type) {
  for (DataType& outer = value.type; !outer.is_tensor(); outer = outer.item()) {
    if (outer.is_map())
      type->mutable_map_type()->set_key_type(static_cast<int>(outer.key().element));
    type = outer.is_map()        ? type->mutable_map_type()->mutable_value_type()
           : outer.is_optional() ? type->mutable_optional_type()->mutable_elem_type()
                                 : type->mutable_sequence_type()->mutable_elem_type();
  }
  auto& tensor = *type->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(value.type.element));
  if (!value.dimensions) return;
  auto& shape = *tensor.mutable_shape();
  for (const Dimension& dimension : *value.dimensions) {
    auto& dim = *shape.add_dim();
    if (dimension.is_fixed()) dim.set_dim_value(dimension.size);
    if (!dimension.name.empty()) dim.set_dim_param(dimension.name);
  }
}

inline void write_value_info(const Value& value, const std::string& name,
                             tenon_onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  if (value.type.defined()) write_type(value.info(), proto.mutable_type());
}

class OnnxWriter {
 public:
  // `captured` has the enclosing graph's names for this one's captures.
  OnnxWriter(const Graph& graph, Index ir_version, ExternalData* external,
             std::span<const std::string> captured = {}, const OnnxWriter* outer = nullptr)
      : graph_{graph},
        ir_version_{ir_version},
        external_{external},
        outer_{outer},
        names_(graph.values.size()) {
    for (std::size_t i = 0; i < captured.size(); ++i) names_[graph.captures[i]] = captured[i];
    // After passes, a subgraph's name could hide an outer value that it now reads.
    for (std::size_t id = 0; id < names_.size(); ++id) {
      if (!names_[id].empty()) continue;
      names_[id] = graph.values[id].name;
      while (is_taken(names_[id])) names_[id] += text("/", id);
      taken_.insert(names_[id]);
    }
  }

  void write(tenon_onnx::GraphProto& proto) const {
    proto.set_name(graph_.name.empty() ? "graph" : graph_.name);
    std::vector<ValueId> inputs = graph_.inputs;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      const Value& value = graph_.values[id];
      if (external_ != nullptr && value.type.is_plain() &&
          value.initializer.bytes() >= ExternalData::least_bytes) {
        external_->add(value.initializer, names_[id], *proto.add_initializer());
      } else if (value.initializer.defined()) {
        write_tensor(value.initializer, names_[id], *proto.add_initializer());
      }
      if (value.is_constant() && ir_version_ < Graph::first_overridable_ir) inputs.push_back(id);
    }
    for (const ValueId id : inputs)
      write_value_info(graph_.values[id], names_[id], *proto.add_input());
    for (const ValueId id : graph_.outputs)
      write_value_info(graph_.values[id], names_[id], *proto.add_output());
    for (const Node& node : graph_.nodes) write_node(node, *proto.add_node());
  }

 private:
  bool is_taken(const std::string& name) const {
    return taken_.contains(name) || (outer_ != nullptr && outer_->is_taken(name));
  }

  void write_node(const Node& node, tenon_onnx::NodeProto& proto) const {
    proto.set_op_type(node.op_type);
    if (!node.name.empty()) proto.set_name(node.name);
    if (!node.domain.empty()) proto.set_domain(node.domain);
    for (const ValueId id : node.inputs) proto.add_input(id == no_value ? "" : names_[id]);
    for (const ValueId id : node.outputs) proto.add_output(id == no_value ? "" : names_[id]);
    std::vector<std::string> captured_names;
    captured_names.reserve(node.captures.size());
    for (const ValueId id : node.captures) captured_names.push_back(names_[id]);
    std::span<const std::string> captured = captured_names;
    for (const Attribute& attribute : node.attributes) {
      tenon_onnx::AttributeProto& written = *proto.add_attribute();
      written.set_name(attribute.name);
      if (const Graph* subgraph = subgraph_in(attribute)) {
        written.set_type(tenon_onnx::AttributeProto::GRAPH);
        OnnxWriter{*subgraph, ir_version_, external_, captured.first(subgraph->captures.size()),
                   this}
            .write(*written.mutable_g());
        captured = captured.subspan(subgraph->captures.size());
      } else {
        write_value(attribute, written);
      }
    }
  }

  static void write_value(const Attribute& attribute, tenon_onnx::AttributeProto& proto) {
    using Proto = tenon_onnx::AttributeProto;
    constexpr std::array types{Proto::INT,     Proto::FLOAT, Proto::STRING,
                               Proto::TENSOR,  Proto::INTS,  Proto::FLOATS,
                               Proto::STRINGS, Proto::GRAPH, Proto::TYPE_PROTO};
    const Attribute::Value& value = attribute.value;
    proto.set_type(types[value.index()]);
    if (const auto* one = std::get_if<Index>(&value)) proto.set_i(*one);
    if (const auto* one = std::get_if<TypeValue>(&value))
      write_type({"", one->type}, proto.mutable_tp());
    if (const auto* one = std::get_if<float>(&value)) proto.set_f(*one);
    if (const auto* one = std::get_if<std::string>(&value)) proto.set_s(*one);
    if (const auto* one = std::get_if<Tensor>(&value)) write_tensor(*one, "", *proto.mutable_t());
    if (const auto* list = std::get_if<std::vector<Index>>(&value))
      proto.mutable_ints()->Add(list->begin(), list->end());
    if (const auto* list = std::get_if<std::vector<float>>(&value))
      proto.mutable_floats()->Add(list->begin(), list->end());
    if (const auto* list = std::get_if<std::vector<std::string>>(&value))
      proto.mutable_strings()->Add(list->begin(), list->end());
  }

  const Graph& graph_;
  Index ir_version_;
  ExternalData* external_;
  const OnnxWriter* outer_;
  std::vector<std::string> names_;
  std::set<std::string> taken_;
};

inline tenon_onnx::ModelProto model_from(const Graph& graph, ExternalData* external = nullptr) {
  tenon_onnx::ModelProto model;
  model.set_ir_version(graph.ir_version);
  model.set_producer_name("tenon");
  model.set_producer_version(version);
  for (const OpsetImport& import : graph.opsets) {
    auto& written = *model.add_opset_import();
    written.set_domain(import.domain);
    written.set_version(import.version);
  }
  for (const auto& [key, value] : graph.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  const ModelInfo& about = graph.about;
  if (!about.domain.empty()) model.set_domain(about.domain);
  if (!about.description.empty()) model.set_doc_string(about.description);
  if (!about.graph_description.empty())
    model.mutable_graph()->set_doc_string(about.graph_description);
  if (about.version != 0) model.set_model_version(about.version);
  OnnxWriter{graph, graph.ir_version, external}.write(*model.mutable_graph());
  return model;
}

inline std::string serialize_message(const google::protobuf::MessageLite& message) {
  // Checked here, since protobuf would print its own complaint.
  if (const std::size_t bytes = message.ByteSizeLong(); bytes > INT32_MAX) {
    fail("protobuf holds at most 2 GB, but this needs ", bytes, " bytes");
  }
  return message.SerializeAsString();
}

}  // namespace tenon::detail
