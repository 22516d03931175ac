// Replaces each call of a model's own function by the function's body.
#pragma once

#include <map>
#include <tenon/graph/graph.hpp>
#include <tenon/io/onnx_parsing.ipp>

namespace tenon::detail {

class FunctionInliner {
 public:
  // The model is in `arena`.
  FunctionInliner(const tenon_onnx::ModelProto& model, google::protobuf::Arena& arena,
                  const ConfigOptions& config)
      : arena_{arena},
        deepest_{config[options::nesting_limit]},
        most_bytes_{config[options::function_limit].count} {
    for (const auto& proto : model.functions()) {
      const Function function{&proto, &reread<tenon_onnx::NewerFunctionFields>(proto)};
      if (!functions_[{proto.domain(), proto.name()}]
               .emplace(function.newer->overload(), function)
               .second)
        fail("function ", Quoted{proto.name()}, " is defined twice");
    }
  }

  // The expansion is measured first, so that an oversized model is refused before any is built.
  void expand_all(tenon_onnx::GraphProto& graph) {
    measure_calls(graph.node());
    if (!functions_.empty()) inline_calls(graph);
  }

 private:
  static constexpr Index bytes_per_node = 512;

  using Nodes = google::protobuf::RepeatedPtrField<tenon_onnx::NodeProto>;

  struct Function {
    const tenon_onnx::FunctionProto* proto;
    const tenon_onnx::NewerFunctionFields* newer;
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
      for (const auto* list : {&node.attribute(), &function.newer->attribute_proto()}) {
        for (const auto& one : *list) {
          if (one.name() == name) return &one;
        }
      }
      return nullptr;
    }
  };

  template <class Message>
  Message& make() const {
    return *Message::default_instance().New(&arena_);
  }

  // Parses a message again as `Fields`. The installed onnx.proto may be too old to declare those
  // fields, but protobuf keeps the bytes of unknown fields.
  template <class Fields>
  const Fields& reread(const google::protobuf::MessageLite& message) const {
    auto& fields = make<Fields>();
    if (!fields.ParseFromString(message.SerializeAsString())) fail("a function is damaged");
    return fields;
  }

  const Function* called_by(const tenon_onnx::NodeProto& node) const {
    const auto overloads = functions_.find({node.domain(), node.op_type()});
    if (overloads == functions_.end()) return nullptr;
    const std::string& overload = reread<tenon_onnx::NewerNodeFields>(node).overload();
    const auto found = overloads->second.find(overload);
    if (found == overloads->second.end())
      fail("function ", Quoted{node.op_type()}, " has no overload ", Quoted{overload});
    return &found->second;
  }

  // Does `work` one level of nesting deeper: in `function`, or in a subgraph if that is null.
  void descend(const Function* function, FunctionRef<void()> work) {
    if (function != nullptr && std::find(open_.begin(), open_.end(), function) != open_.end())
      fail("function ", Quoted{function->proto->name()}, " is recursive");
    if (std::ssize(open_) == deepest_) fail(nested_too_deeply(deepest_));
    open_.push_back(function);
    work();
    open_.pop_back();
  }

  static Index bytes_in(const tenon_onnx::NodeProto& node) {
    return bytes_per_node + static_cast<Index>(node.ByteSizeLong());
  }

  void check_size(Index bytes, const Function& function) const {
    if (bytes <= most_bytes_) return;
    fail("function ", Quoted{function.proto->name()}, " expands the model past ", most_bytes_,
         " bytes, which is ", options::function_limit.key);
  }

  // The bytes that the calls among `nodes` expand to, not counting the names and attributes passed
  // in.
  Index measure_calls(const Nodes& nodes) {
    Index bytes = 0;
    for (const tenon_onnx::NodeProto& node : nodes) {
      for (const auto& attribute : node.attribute()) {
        if (attribute.has_g())
          descend(nullptr,
                  [&] { bytes = checked_add(bytes, measure_calls(attribute.g().node())); });
      }
      const Function* function = called_by(node);
      if (function == nullptr) continue;
      if (!measured_.contains(function)) {
        descend(function, [&] {
          Index own = measure_calls(function->proto->node());
          for (const auto& part : function->proto->node()) own = checked_add(own, bytes_in(part));
          measured_[function] = own;
        });
      }
      bytes = checked_add(bytes, measured_[function]);
      check_size(bytes, *function);
    }
    return bytes;
  }

  void inline_calls(tenon_onnx::GraphProto& graph) {
    Nodes& nodes = *make<tenon_onnx::GraphProto>().mutable_node();
    for (tenon_onnx::NodeProto& node : *graph.mutable_node()) add(node, nodes);
    graph.mutable_node()->Swap(&nodes);
  }

  void add(tenon_onnx::NodeProto& node, Nodes& nodes) {
    for (auto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) descend(nullptr, [&] { inline_calls(*attribute.mutable_g()); });
    }
    const Function* function = called_by(node);
    if (function == nullptr) return nodes.Add()->Swap(&node);
    descend(function, [&] {
      expand({node, *function, text(node.op_type(), "#", ++calls_, "/")}, nodes);
    });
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
    for (const tenon_onnx::NodeProto& original : body.node()) {
      auto& part = make<tenon_onnx::NodeProto>();
      part.CopyFrom(original);
      substitute(call, part);
      // ONNX Runtime refuses a saved graph in which two nodes have one name.
      part.set_name(
          text(node.name(), node.name().empty() ? "" : "/", call.prefix,
               part.name().empty() ? text(part.op_type(), "#", ++position) : part.name()));
      bytes_ += bytes_in(part);
      check_size(bytes_, call.function);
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

  google::protobuf::Arena& arena_;
  int deepest_;
  Index most_bytes_;
  // By domain and name, and then by overload.
  std::map<std::pair<std::string, std::string>, std::map<std::string, Function>> functions_;
  std::map<const Function*, Index> measured_;
  std::vector<const Function*> open_;
  Index calls_ = 0;
  Index bytes_ = 0;
};

}  // namespace tenon::detail
