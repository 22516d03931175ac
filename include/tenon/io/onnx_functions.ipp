// Replaces each call of a model's own function by the function's body.
#pragma once

#include <tenon_onnx.pb.h>

#include <map>
#include <tenon/graph/graph.hpp>

namespace tenon::detail {

class FunctionInliner {
 public:
  explicit FunctionInliner(const tenon_onnx::ModelProto& model) {
    for (const auto& proto : model.functions()) {
      Function function{&proto, reread<tenon_onnx::NewerFunctionFields>(proto)};
      std::string overload = function.newer.overload();
      if (!functions_[{proto.domain(), proto.name()}].emplace(std::move(overload), function).second)
        fail("function ", Quoted{proto.name()}, " is defined twice");
    }
  }

  void inline_calls(tenon_onnx::GraphProto& graph) {
    if (functions_.empty()) return;
    Nodes nodes;
    for (tenon_onnx::NodeProto& node : *graph.mutable_node()) add(node, nodes);
    graph.mutable_node()->Swap(&nodes);
  }

 private:
  static constexpr std::size_t deepest = 64;
  static constexpr Index most_bytes = Index{1} << 30;
  static constexpr Index bytes_per_node = 512;

  using Nodes = google::protobuf::RepeatedPtrField<tenon_onnx::NodeProto>;

  struct Function {
    const tenon_onnx::FunctionProto* proto;
    tenon_onnx::NewerFunctionFields newer;
  };

  // One call: what the body's names and attribute references stand for.
  struct Call {
    const tenon_onnx::NodeProto& node;
    const Function& function;
    std::string prefix;
    std::map<std::string, std::string> arguments{};

    void rename(std::string& name) const {
      if (name.empty()) return;
      const auto found = arguments.find(name);
      name = found == arguments.end() ? prefix + name : found->second;
    }

    const tenon_onnx::AttributeProto* attribute(const std::string& name) const {
      for (const auto* list : {&node.attribute(), &function.newer.attribute_proto()}) {
        for (const auto& one : *list) {
          if (one.name() == name) return &one;
        }
      }
      return nullptr;
    }
  };

  // The installed onnx.proto may be too old to name some fields, but it keeps their bytes.
  template <class Fields>
  static Fields reread(const google::protobuf::MessageLite& message) {
    Fields fields;
    if (!fields.ParseFromString(message.SerializeAsString())) fail("a function is damaged");
    return fields;
  }

  const Function* called_by(const tenon_onnx::NodeProto& node) const {
    const auto overloads = functions_.find({node.domain(), node.op_type()});
    if (overloads == functions_.end()) return nullptr;
    const std::string overload = reread<tenon_onnx::NewerNodeFields>(node).overload();
    const auto found = overloads->second.find(overload);
    if (found == overloads->second.end())
      fail("function ", Quoted{node.op_type()}, " has no overload ", Quoted{overload});
    return &found->second;
  }

  void add(tenon_onnx::NodeProto& node, Nodes& nodes) {
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) inline_calls(*attribute.mutable_g());
    }
    const Function* function = called_by(node);
    if (function == nullptr) return nodes.Add()->Swap(&node);
    const Quoted name{node.op_type()};
    if (std::find(open_.begin(), open_.end(), function) != open_.end())
      fail("function ", name, " is recursive");
    if (open_.size() == deepest) fail("function ", name, " is nested more than ", deepest, " deep");
    open_.push_back(function);
    expand({node, *function, text(node.op_type(), "#", ++calls_, "/")}, nodes);
    open_.pop_back();
  }

  void expand(Call call, Nodes& nodes) {
    const tenon_onnx::FunctionProto& body = *call.function.proto;
    const tenon_onnx::NodeProto& node = call.node;
    if (node.input_size() > body.input_size() || node.output_size() > body.output_size()) {
      fail("function ", Quoted{body.name()}, " has ", body.input_size(), " inputs and ",
           body.output_size(), " outputs, but is called with ", node.input_size(), " and ",
           node.output_size());
    }
    for (int i = 0; i < body.input_size(); ++i)
      call.arguments[body.input(i)] = i < node.input_size() ? node.input(i) : "";
    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) continue;
      const auto [taken, is_new] = call.arguments.emplace(body.output(i), node.output(i));
      if (is_new) continue;
      tenon_onnx::NodeProto& copy = *nodes.Add();
      copy.set_op_type("Identity");
      copy.add_input(taken->second);
      copy.add_output(node.output(i));
    }
    int position = 0;
    for (tenon_onnx::NodeProto part : body.node()) {
      substitute(call, part);
      // ONNX Runtime refuses a saved graph in which two nodes have one name.
      part.set_name(
          text(node.name(), node.name().empty() ? "" : "/", call.prefix,
               part.name().empty() ? text(part.op_type(), "#", ++position) : part.name()));
      bytes_ += bytes_per_node + static_cast<Index>(part.ByteSizeLong());
      if (bytes_ > most_bytes)
        fail("function ", Quoted{body.name()}, " expands the model past ", most_bytes, " bytes");
      add(part, nodes);
    }
  }

  static void substitute(const Call& call, tenon_onnx::NodeProto& node) {
    for (std::string& name : *node.mutable_input()) call.rename(name);
    for (std::string& name : *node.mutable_output()) call.rename(name);
    for (int i = node.attribute_size(); i-- > 0;) {
      tenon_onnx::AttributeProto& attribute = *node.mutable_attribute(i);
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) substitute(call, *attribute.mutable_g());
      } else if (const auto* given = call.attribute(attribute.ref_attr_name())) {
        std::string name = attribute.name();
        attribute = *given;
        attribute.set_name(std::move(name));
      } else {
        node.mutable_attribute()->DeleteSubrange(i, 1);
      }
    }
  }

  // The graph's own names hide the function's arguments.
  static void substitute(Call inner, tenon_onnx::GraphProto& graph) {
    const auto define = [&](std::string& name) {
      inner.arguments.erase(name);
      inner.rename(name);
    };
    for (auto& input : *graph.mutable_input()) define(*input.mutable_name());
    for (auto& tensor : *graph.mutable_initializer()) define(*tensor.mutable_name());
    for (auto& sparse : *graph.mutable_sparse_initializer())
      define(*sparse.mutable_values()->mutable_name());
    for (const auto& node : graph.node()) {
      for (const std::string& name : node.output()) inner.arguments.erase(name);
    }
    for (auto& node : *graph.mutable_node()) substitute(inner, node);
    for (auto& output : *graph.mutable_output()) inner.rename(*output.mutable_name());
  }

  // By domain and name, and then by overload.
  std::map<std::pair<std::string, std::string>, std::map<std::string, Function>> functions_;
  std::vector<const Function*> open_;
  Index calls_ = 0;
  Index bytes_ = 0;
};

}  // namespace tenon::detail
