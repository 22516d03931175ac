#include "model_mutator.hpp"

#include <map>

#include "tensor_mutator.hpp"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace tenon::tests {
namespace {

using tenon_onnx::AttributeProto;
using tenon_onnx::GraphProto;
using tenon_onnx::NodeProto;
using tenon_onnx::TensorProto;

class ModelMutator {
 public:
  ModelMutator(tenon_onnx::ModelProto& model, Chance& chance, const KernelTable& kernels)
      : model_{model}, chance_{chance}, kernels_{kernels} {
    survey(*model.mutable_graph());
    graph_ = chance.among(graphs_);
  }

  void mutate() {
    if (graph_->node().empty() || tensors_.empty()) return add_node();
    NodeProto& node = chance_.among(*graph_->mutable_node());
    TensorProto& tensor = *chance_.among(tensors_);
    switch (chance_.below(20)) {
      case 0: return add_node();
      case 1: return change_operator(node);
      case 2:
      case 3: return change_inputs(node);
      case 4: return change_outputs(node);
      case 5: return change_opset();
      case 6:
      case 7: return change_declaration(tensor);
      case 8: return change_everywhere(read(tensor), true);
      case 9:
      case 10: return change_everywhere(read(tensor), false);
      case 11:
      case 12:
      case 13: return write(with_other_shape(read(tensor), chance_), tensor);
      case 14:
      case 15: return write(with_other_element(read(tensor), chance_), tensor);
      default: return change_attribute(node);
    }
  }

 private:
  // The values that string attributes have had, by name.
  static inline std::map<std::string, std::vector<std::string>> words_;

  void survey(GraphProto& graph) {
    graphs_.push_back(&graph);
    for (const auto& input : graph.input()) names_.push_back(input.name());
    for (TensorProto& tensor : *graph.mutable_initializer()) {
      tensors_.push_back(&tensor);
      names_.push_back(tensor.name());
    }
    for (NodeProto& node : *graph.mutable_node()) {
      names_.insert(names_.end(), node.output().begin(), node.output().end());
      for (AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) survey(*attribute.mutable_g());
        if (attribute.has_t()) tensors_.push_back(attribute.mutable_t());
        if (attribute.has_s()) remember(attribute.name(), attribute.s());
        for (const std::string& word : attribute.strings()) remember(attribute.name(), word);
      }
    }
  }

  static void remember(const std::string& name, const std::string& word) {
    if (words_.size() > 1000) words_.clear();
    std::vector<std::string>& known = words_[name];
    if (known.size() < 32 && std::find(known.begin(), known.end(), word) == known.end())
      known.push_back(word);
  }

  static Tensor read(TensorProto copy) {
    const detail::Budget budget{1 << 20};
    return detail::tensor_from(copy, {});
  }

  // A declaration of it follows suit.
  void write(const Tensor& value, TensorProto& proto) {
    const std::string name = proto.name();
    proto.Clear();
    detail::write_tensor(value, name, proto);
    for (auto& input : *model_.mutable_graph()->mutable_input()) {
      if (input.name() == name) declare(proto, input.type().tensor_type().has_shape(), input);
    }
  }

  static void declare(const TensorProto& tensor, bool with_shape,
                      tenon_onnx::ValueInfoProto& input) {
    input.Clear();
    input.set_name(tensor.name());
    auto& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    if (!with_shape) return;
    auto& shape = *type.mutable_shape();
    for (const Index dim : tensor.dims()) shape.add_dim()->set_dim_value(dim);
  }

  // A constant, a fed input of fixed shape and one of free shape each take their own paths.
  void change_declaration(const TensorProto& tensor) {
    auto& inputs = *model_.mutable_graph()->mutable_input();
    const auto found = std::find_if(inputs.begin(), inputs.end(), [&](const auto& input) {
      return input.name() == tensor.name();
    });
    if (found != inputs.end()) inputs.erase(found);
    if (chance_.one_in(3)) declare(tensor, chance_.one_in(2), *inputs.Add());
  }

  // Tensors that agreed on a type or a size still do.
  void change_everywhere(const Tensor& sample, bool of_type) {
    const DataType type = chance_.type();
    const Index size = chance_.dimension();
    const Ints dims = sample.shape().dims();
    const Index old_size = dims.empty() ? 1 : chance_.among(dims);
    for (TensorProto* proto : tensors_) {
      const Tensor old = read(*proto);
      Shape shape;
      for (const Index dim : old.shape()) shape.push_back(!of_type && dim == old_size ? size : dim);
      write(refilled(old, of_type && old.type() == sample.type() ? type : old.type(), shape),
            *proto);
    }
  }

  void change_opset() {
    if (model_.opset_import().empty() || chance_.one_in(8))
      return model_.set_ir_version(chance_.below(12));
    chance_.among(*model_.mutable_opset_import()).set_version(1 + chance_.below(28));
  }

  std::string new_name() { return text("v", chance_.below(100'000)); }

  std::string some_value(DataType type = {}) {
    if (!type.defined() && !names_.empty() && !chance_.one_in(3)) return chance_.among(names_);
    Shape shape;
    for (int rank = chance_.below(3); rank > 0; --rank) shape.push_back(chance_.below(5));
    const Tensor value =
        refilled({}, type.defined() && type.is_tensor() ? type : chance_.type(), shape);
    std::string name = new_name();
    detail::write_tensor(with_other_element(value, chance_), name, *graph_->add_initializer());
    return name;
  }

  void change_inputs(NodeProto& node) {
    if (node.input().empty() || chance_.one_in(3)) return node.add_input(some_value());
    if (chance_.one_in(4)) return node.mutable_input()->RemoveLast();
    chance_.among(*node.mutable_input()) = chance_.one_in(4) ? "" : some_value();
  }

  void add_output(NodeProto& node) {
    node.add_output(new_name());
    graph_->add_output()->set_name(*node.output().rbegin());
  }

  void change_outputs(NodeProto& node) {
    if (node.output().empty() || chance_.one_in(3)) return add_output(node);
    std::string& name = chance_.among(*node.mutable_output());
    auto& outputs = *graph_->mutable_output();
    outputs.erase(std::remove_if(outputs.begin(), outputs.end(),
                                 [&](const auto& output) { return output.name() == name; }),
                  outputs.end());
    if (chance_.one_in(2)) name.clear();
  }

  const Schema& change_operator_to_any(NodeProto& node) {
    const KernelTable::Entries entries = kernels_.entries();
    const Schema& schema = chance_.among(entries)->schema;
    node.set_domain(std::string{schema.domain});
    node.set_op_type(std::string{schema.name});
    // The survey points into the old attributes, so they must outlive this change.
    retired_.Swap(node.mutable_attribute());
    for (const AttributeSpec& spec : schema.attributes) {
      if (spec.required) change_value(attribute_for(node, spec));
    }
    auto& imports = *model_.mutable_opset_import();
    const auto found = std::find_if(imports.begin(), imports.end(), [&](const auto& import) {
      return import.domain() == schema.domain;
    });
    auto& import = found == imports.end() ? *imports.Add() : *found;
    import.set_domain(node.domain());
    import.set_version(
        std::clamp<Index>(import.version(), schema.opsets.first, schema.opsets.last));
    return schema;
  }

  void change_operator(NodeProto& node) {
    const Schema& schema = change_operator_to_any(node);
    for (Index i = node.input_size(); i < std::ssize(schema.inputs); ++i) {
      if (schema.inputs[i].is(Arg::optional) && chance_.one_in(2)) break;
      node.add_input(some_value(schema.inputs[i].fixed_type));
    }
  }

  void add_node() {
    NodeProto& node = *graph_->add_node();
    change_operator(node);
    add_output(node);
  }

  static AttributeProto& attribute_for(NodeProto& node, const AttributeSpec& spec) {
    using Proto = AttributeProto;
    constexpr std::array types{Proto::INT,     Proto::FLOAT, Proto::STRING,
                               Proto::TENSOR,  Proto::INTS,  Proto::FLOATS,
                               Proto::STRINGS, Proto::GRAPH, Proto::TYPE_PROTO};
    for (AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.name() == spec.name) return attribute;
    }
    AttributeProto& added = *node.add_attribute();
    added.set_name(std::string{spec.name});
    added.set_type(types.at(static_cast<std::size_t>(spec.type)));
    return added;
  }

  void change_attribute(NodeProto& node) {
    const KernelTable::Entries entries = kernels_.find(node.domain(), node.op_type());
    if (!node.attribute().empty() && chance_.one_in(8)) {
      node.mutable_attribute()->DeleteSubrange(chance_.below(node.attribute_size()), 1);
    } else if (!node.attribute().empty() && chance_.one_in(2)) {
      change_value(chance_.among(*node.mutable_attribute()));
    } else if (!entries.empty()) {
      const auto specs = chance_.among(entries)->schema.attributes;
      if (!specs.empty()) change_value(attribute_for(node, chance_.among(specs)));
    }
  }

  std::string word_for(const AttributeProto& attribute) {
    const std::vector<std::string>& known = words_[attribute.name()];
    if (!known.empty() && !chance_.one_in(3)) return chance_.among(known);
    std::string word = attribute.s();
    const std::size_t size = word.size();
    word.resize(size + 8);
    word.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(word.data()), size, word.size()));
    return word;
  }

  template <class List, class Make>
  void change_list(List& list, const Make& make) {
    if (list.empty() || chance_.one_in(6)) {
      const auto item = make();
      for (int count = 1 + chance_.below(4); count > 0; --count) *list.Add() = item;
    } else if (chance_.one_in(6)) {
      list.RemoveLast();
    } else {
      chance_.among(list) = make();
    }
  }

  void change_value(AttributeProto& attribute) {
    const auto real = [&] { return ConvertTo<float>{}(chance_.real()); };
    switch (attribute.type()) {
      case AttributeProto::INT:
        return attribute.set_i(chance_.one_in(4) ? chance_.below(29) : chance_.integer());
      case AttributeProto::FLOAT: return attribute.set_f(real());
      case AttributeProto::STRING: return attribute.set_s(word_for(attribute));
      case AttributeProto::INTS:
        return change_list(*attribute.mutable_ints(), [&] { return chance_.integer(); });
      case AttributeProto::FLOATS: return change_list(*attribute.mutable_floats(), real);
      case AttributeProto::STRINGS:
        return change_list(*attribute.mutable_strings(), [&] { return word_for(attribute); });
      case AttributeProto::TENSOR:
        return write(refilled({}, chance_.type(), {chance_.below(3)}), *attribute.mutable_t());
      case AttributeProto::GRAPH: {
        GraphProto copy = *chance_.among(graphs_);
        return attribute.mutable_g()->Swap(&copy);
      }
      default: attribute.mutable_tp()->mutable_tensor_type()->set_elem_type(chance_.below(29));
    }
  }

  tenon_onnx::ModelProto& model_;
  Chance& chance_;
  const KernelTable& kernels_;
  google::protobuf::RepeatedPtrField<AttributeProto> retired_;
  std::vector<GraphProto*> graphs_;
  std::vector<TensorProto*> tensors_;
  std::vector<std::string> names_;
  GraphProto* graph_;
};

}  // namespace

std::size_t mutate_model(std::span<std::uint8_t> bytes, std::size_t size, unsigned seed,
                         const KernelTable& kernels) {
  Chance chance{seed};
  tenon_onnx::ModelProto model;
  if (chance.one_in(25) || !model.ParseFromArray(bytes.data(), static_cast<int>(size)))
    return LLVMFuzzerMutate(bytes.data(), size, bytes.size());
  try {
    do {
      ModelMutator{model, chance, kernels}.mutate();
    } while (chance.one_in(3));
  } catch (const Error&) {
    // A tensor was damaged or would be too large. The changes so far stand.
  }
  const std::string changed = model.SerializeAsString();
  if (changed.size() > bytes.size()) return size;
  std::copy(changed.begin(), changed.end(), bytes.begin());
  return changed.size();
}

}  // namespace tenon::tests
